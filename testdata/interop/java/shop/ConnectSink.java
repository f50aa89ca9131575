package shop;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.cli.ConnectStandalone;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;
import org.apache.kafka.connect.storage.StringConverter;

/** A sink connector, and a standalone Kafka Connect worker that runs it. */
public class ConnectSink extends SinkConnector {
  public static void main(String[] args) throws IOException {
    Shop.haltWithParent();
    Files.writeString(Path.of("worker.properties"), """
        bootstrap.servers=%s
        listeners=http://127.0.0.1:0
        plugin.discovery=service_load
        offset.storage.file.filename=offsets
        key.converter=shop.ConnectSink$Text
        value.converter=shop.ConnectSink$Text
        consumer.isolation.level=read_committed
        """.formatted(Shop.BROKER));
    Files.writeString(Path.of("sink.properties"), """
        name=%s
        connector.class=shop.ConnectSink
        topics=%s
        errors.tolerance=all
        errors.deadletterqueue.topic.name=%s
        errors.deadletterqueue.context.headers.enable=true
        """.formatted(Shop.GROUP, Shop.SOURCE, Shop.LETTERS));
    ConnectStandalone.main(new String[] {"worker.properties", "sink.properties"});
  }

  public static class Text extends StringConverter {
    @Override
    public SchemaAndValue toConnectData(String topic, byte[] bytes) {
      return new SchemaAndValue(Schema.OPTIONAL_STRING_SCHEMA, new Shop.Text().deserialize(topic, bytes));
    }
  }

  public static class Shipper extends SinkTask {
    @Override
    public void put(Collection<SinkRecord> records) {
      for (SinkRecord record : records) {
        try {
          Shop.ship((String) record.value());
        } catch (IllegalStateException e) {
          context.errantRecordReporter().report(record, e);
        }
      }
    }

    @Override public String version() { return "1"; }
    @Override public void start(Map<String, String> settings) {}
    @Override public void stop() {}
  }

  @Override public Class<? extends Task> taskClass() { return Shipper.class; }
  @Override public List<Map<String, String>> taskConfigs(int most) { return List.of(Map.of()); }
  @Override public ConfigDef config() { return new ConfigDef(); }
  @Override public String version() { return "1"; }
  @Override public void start(Map<String, String> settings) {}
  @Override public void stop() {}
}
