package shop;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Deserializer;

/**
 * What the applications share. Each reads the topic SOURCE at BROKER until its standard input closes,
 * and leaves it to its framework to put what fails in the topic LETTERS.
 *
 * <p>While the working directory has a file named "outage", text that starts with "garbled" cannot
 * be read, and an order that starts with "slow", or a tombstone, cannot be shipped.
 */
public final class Shop {
  static final String BROKER = System.getProperty("broker");
  static final String SOURCE = System.getProperty("source");
  static final String LETTERS = System.getProperty("letters");
  static final String GROUP = SOURCE + "-shop";

  private Shop() {}

  /** Prints the outcome of each attempt. A failure's root cause is two levels down. */
  static void ship(String order) {
    if (outage() && (order == null || order.startsWith("slow"))) {
      System.out.println("failed " + order);
      var timeout = new SocketTimeoutException("no answer for " + order);
      throw new IllegalStateException("cannot ship", new IOException("warehouse is down", timeout));
    }
    System.out.println("shipped " + order);
  }

  public static final class Text implements Deserializer<String> {
    @Override
    public String deserialize(String topic, byte[] bytes) {
      String text = bytes == null ? null : new String(bytes, StandardCharsets.UTF_8);
      if (outage() && text != null && text.startsWith("garbled")) {
        throw new SerializationException("cannot read", new NumberFormatException("no number in " + text));
      }
      return text;
    }
  }

  private static boolean outage() {
    return Files.exists(Path.of("outage"));
  }

  /** Sees to it that the application does not outlive the test, however that ends. */
  static void haltWithParent() {
    var watcher = new Thread(() -> {
      try {
        System.in.readAllBytes();
      } catch (IOException e) {
        e.printStackTrace();
      }
      Runtime.getRuntime().halt(0);
    });
    watcher.setDaemon(true);
    watcher.start();
  }
}
