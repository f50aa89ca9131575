package shop;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.util.Utf8;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.ThreadMetadata;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/**
 * Does what plans/orders/rebuild.yaml does, in Kafka Streams and exactly once, and prints the
 * time from its first record to its last. Joining the group and the last commit are left out.
 *
 * <p>Arguments: broker, source, target, rejects, the number of records, the folder of the
 * schemas, and the ids of their three versions.
 */
public class Rebuild extends ContextualProcessor<byte[], byte[], byte[], byte[]> {
  private static final Set<Utf8> CURRENCIES = Set.of(new Utf8("EUR"), new Utf8("GBP"), new Utf8("USD"));
  private static final Utf8 LEGACY = new Utf8("legacy");
  private static final Schema[] SCHEMAS = new Schema[3];
  private static final AtomicLong BEGAN = new AtomicLong();
  private static List<Integer> ids;
  private static CountDownLatch left;

  private final List<DatumReader<GenericRecord>> readers = Arrays.stream(SCHEMAS).map(Rebuild::reader).toList();
  private final GenericDatumWriter<GenericRecord> writer = new GenericDatumWriter<>(SCHEMAS[2]);
  private final GenericRecord[] decoded = new GenericRecord[3];
  private final GenericRecord upcast = new GenericData.Record(SCHEMAS[2]);
  private final GenericRecord address = new GenericData.Record(SCHEMAS[2].getField("shipping").schema());
  private final Schema status = SCHEMAS[2].getField("status").schema();
  private final byte[] prefix = ByteBuffer.allocate(5).put((byte) 0).putInt(ids.get(2)).array();
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final BinaryEncoder encoder = EncoderFactory.get().binaryEncoder(out, null);
  private BinaryDecoder decoder;

  public static void main(String[] args) throws Exception {
    left = new CountDownLatch(Integer.parseInt(args[4]));
    ids = Arrays.stream(args, 6, 9).map(Integer::valueOf).toList();
    for (int i = 0; i < SCHEMAS.length; i++) {
      SCHEMAS[i] = new Schema.Parser().parse(new File(args[5], "order-v" + (i + 1) + ".avsc"));
    }
    var topology = new Topology()
        .addSource("raw", args[1])
        .addProcessor("upcast", Rebuild::new, "raw")
        .addSink("certified", args[2], "upcast")
        .addSink("rejects", args[3], "upcast");
    var streams = new KafkaStreams(topology, new StreamsConfig(Map.of(
        "bootstrap.servers", args[0],
        "application.id", args[2],
        "processing.guarantee", "exactly_once_v2",
        "default.key.serde", Serdes.ByteArraySerde.class,
        "default.value.serde", Serdes.ByteArraySerde.class,
        "num.stream.threads", 3, // one for each partition
        "commit.interval.ms", 1000,
        "consumer.max.poll.records", 10_000,
        "producer.batch.size", 1_000_000,
        "producer.compression.type", "snappy")));
    streams.setUncaughtExceptionHandler(cause -> {
      cause.printStackTrace();
      Runtime.getRuntime().halt(1);
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    });
    streams.pause();
    streams.start();
    while (streams.metadataForLocalThreads().stream().anyMatch(Rebuild::lacksItsPartition)) {
      Thread.sleep(50);
    }
    streams.resume();
    left.await();
    System.out.println(System.nanoTime() - BEGAN.get() + "ns");
    streams.close(); // which commits
  }

  private static boolean lacksItsPartition(ThreadMetadata thread) {
    return thread.activeTasks().size() != 1;
  }

  private static DatumReader<GenericRecord> reader(Schema schema) {
    return new GenericDatumReader<>(schema, schema, new GenericData().setFastReaderEnabled(true));
  }

  @Override
  public void process(Record<byte[], byte[]> record) {
    if (BEGAN.get() == 0) {
      BEGAN.compareAndSet(0, System.nanoTime());
    }
    try {
      GenericRecord order = decode(record.value());
      if (order != null && keepsContract(order)) {
        context().forward(record.withValue(encode(order)), "certified");
      } else {
        context().forward(record, "rejects");
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    left.countDown();
  }

  /** Returns the order as version 3, or null if that cannot say its status. */
  private GenericRecord decode(byte[] value) throws IOException {
    int version = ids.indexOf(ByteBuffer.wrap(value).getInt(1));
    decoder = DecoderFactory.get().binaryDecoder(value, 5, value.length - 5, decoder);
    GenericRecord old = decoded[version] = readers.get(version).read(decoded[version], decoder);
    if (version == 2) {
      return old;
    }
    for (int i = 0; i < 13; i++) { // the versions differ in names, but not in places
      upcast.put(i, old.get(i));
    }
    if (version == 0) {
      upcast.put("total_cents", Math.round((Double) old.get("total") * 100));
    }
    var shipping = (GenericRecord) old.get("shipping");
    for (int i = 0; i < 5; i++) {
      address.put(i, shipping.get(i));
    }
    String symbol = old.get("status").toString().toUpperCase(Locale.ROOT);
    upcast.put("shipping", address);
    upcast.put("status", new GenericData.EnumSymbol(status, symbol));
    upcast.put("source", LEGACY);
    return status.hasEnumSymbol(symbol) ? upcast : null;
  }

  private static boolean keepsContract(GenericRecord order) {
    long cents = (Long) order.get("total_cents");
    var items = (List<?>) order.get("items");
    for (Object item : items) {
      if ((Integer) ((GenericRecord) item).get("qty") <= 0) {
        return false;
      }
    }
    return 0 <= cents && cents < 100_000_000 && !items.isEmpty() && CURRENCIES.contains(order.get("currency"))
        && ((CharSequence) ((GenericRecord) order.get("shipping")).get("country")).length() == 2;
  }

  private byte[] encode(GenericRecord order) throws IOException {
    out.reset();
    out.write(prefix);
    writer.write(order, encoder);
    encoder.flush();
    return out.toByteArray();
  }
}
