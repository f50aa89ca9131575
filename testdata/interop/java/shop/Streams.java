package shop;

import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.LogAndContinueExceptionHandler;
import org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler;
import org.apache.kafka.streams.kstream.Consumed;

/** A Kafka Streams application that changes each record before it fails on it. */
public class Streams {
  public static void main(String[] args) {
    Shop.haltWithParent();
    var text = Serdes.serdeFrom(new StringSerializer(), new Shop.Text());
    var builder = new StreamsBuilder();
    builder.stream(Shop.SOURCE, Consumed.with(text, text))
        .selectKey((key, order) -> "customer")
        .foreach((customer, order) -> Shop.ship(order));
    new KafkaStreams(builder.build(), new StreamsConfig(Map.of(
        "bootstrap.servers", Shop.BROKER,
        "application.id", Shop.GROUP,
        "consumer.isolation.level", "read_committed",
        "deserialization.exception.handler", LogAndContinueExceptionHandler.class,
        "processing.exception.handler", LogAndContinueProcessingExceptionHandler.class,
        "errors.dead.letter.queue.topic.name", Shop.LETTERS))).start();
  }
}
