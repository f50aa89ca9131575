package shop;

import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.EnableKafkaRetryTopic;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.kafka.support.serializer.DelegatingByTypeSerializer;
import org.springframework.kafka.support.serializer.ErrorHandlingDeserializer;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.backoff.FixedBackOff;

/** A Spring Kafka application. Its argument, "recoverer" or "retry-topics", picks how it handles errors. */
@EnableKafka
public class SpringKafka {
  public static void main(String[] args) {
    Shop.haltWithParent();
    Class<?> listener = Map.of("recoverer", Recoverer.class, "retry-topics", RetryTopics.class).get(args[0]);
    new AnnotationConfigApplicationContext(SpringKafka.class, listener);
  }

  static class Recoverer {
    @KafkaListener(topics = "${source}")
    void listen(ConsumerRecord<String, String> record) {
      Shop.ship(record.value());
    }
  }

  /** Tries three times, through SOURCE-retry, and gives up to SOURCE-dlt. */
  @EnableKafkaRetryTopic
  static class RetryTopics {
    @RetryableTopic(attempts = "3", backOff = @BackOff(delay = 1), autoCreateTopics = "false", autoStartDltHandler = "false")
    @KafkaListener(topics = "${source}")
    void listen(ConsumerRecord<String, String> record) {
      Shop.ship(record.value());
    }
  }

  @Bean
  ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory(KafkaTemplate<Object, Object> template) {
    var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
    factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(
        Map.of("bootstrap.servers", Shop.BROKER, "group.id", Shop.GROUP, "auto.offset.reset", "earliest",
            "isolation.level", "read_committed", "fetch.max.wait.ms", 50),
        () -> new ErrorHandlingDeserializer<>(new Shop.Text()).keyDeserializer(true),
        () -> new ErrorHandlingDeserializer<>(new Shop.Text())));
    factory.getContainerProperties().setDeliveryAttemptHeader(true);
    factory.getContainerProperties().setPollTimeout(100);
    var recoverer = new DeadLetterPublishingRecoverer(template, (record, e) -> new TopicPartition(Shop.LETTERS, record.partition()));
    factory.setCommonErrorHandler(new DefaultErrorHandler(recoverer, new FixedBackOff(0, 0))); // retry topics put in their own
    return factory;
  }

  /** What could not be read comes as bytes, and the rest as text. */
  @Bean
  KafkaTemplate<Object, Object> kafkaTemplate() {
    Map<Class<?>, Serializer<?>> byType = Map.of(byte[].class, new ByteArraySerializer(), String.class, new StringSerializer());
    return new KafkaTemplate<>(new DefaultKafkaProducerFactory<>(
        Map.of("bootstrap.servers", Shop.BROKER), new DelegatingByTypeSerializer(byType), new DelegatingByTypeSerializer(byType)));
  }

  @Bean
  TaskScheduler taskScheduler() {
    return new ThreadPoolTaskScheduler();
  }
}
