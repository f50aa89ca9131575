package shop;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A share consumer, for which the broker writes the dead letters: with the argument "true", as copies. */
public class ShareGroup {
  public static void main(String[] args) throws Exception {
    Shop.haltWithParent();
    try (var admin = Admin.create(Map.of("bootstrap.servers", Shop.BROKER))) {
      admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.GROUP, Shop.GROUP), List.of(
          set("share.auto.offset.reset", "earliest"),
          set("share.isolation.level", "read_committed"),
          set("share.delivery.count.limit", "2"),
          set("errors.deadletterqueue.topic.name", Shop.LETTERS),
          set("errors.deadletterqueue.copy.record.enable", args[0])))).all().get();
    }
    Map<String, Object> settings = Map.of("bootstrap.servers", Shop.BROKER, "group.id", Shop.GROUP, "share.acknowledgement.mode", "explicit");
    try (var consumer = new KafkaShareConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.subscribe(List.of(Shop.SOURCE));
      while (true) {
        consumer.poll(Duration.ofMillis(100)).forEach(record -> consumer.acknowledge(record, handle(record)));
        consumer.commitSync();
      }
    }
  }

  private static AcknowledgeType handle(ConsumerRecord<byte[], byte[]> record) {
    try (var text = new Shop.Text()) {
      text.deserialize(record.topic(), record.key());
      Shop.ship(text.deserialize(record.topic(), record.value()));
      return AcknowledgeType.ACCEPT;
    } catch (SerializationException e) {
      return AcknowledgeType.REJECT;
    } catch (IllegalStateException e) {
      return AcknowledgeType.RELEASE;
    }
  }

  private static AlterConfigOp set(String name, String value) {
    return new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
  }
}
