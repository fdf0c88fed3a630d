import java.util.zip.Deflater;

/**
 * Three quarters of its time under one method, and a quarter under another, which calls through a lambda. Its argument is
 * milliseconds. With a second argument it compresses instead, which runs C code and stubs. The loop's length varies,
 * since a fixed one could fall in step with the sampling.
 */
public class Work {
  static volatile int sink;

  static void burn() {
    int value = sink, length = 50000 + (sink & 0xffff);
    // A counter of type long keeps a safepoint in the loop, where the compiler records which methods are inlined.
    for (long count = 0; count < length; count++) value = value * 31 + ((int) count ^ (value >> 3));
    sink = value;
  }

  static void threeQuarters() {
    burn();
    burn();
    burn();
  }

  static void oneQuarter() {
    Runnable task = () -> burn();
    task.run();
  }

  static void compress(byte[] data) {
    Deflater deflater = new Deflater();
    deflater.setInput(data);
    deflater.finish();
    sink = deflater.deflate(new byte[data.length]);
    deflater.end();
    for (int count = 0; count < 50; count++) System.arraycopy(data, 0, data, 1, data.length - 1);
  }

  public static void main(String[] args) {
    byte[] data = new byte[1 << 18];
    for (long end = System.currentTimeMillis() + Long.parseLong(args[0]); System.currentTimeMillis() < end; ) {
      if (args.length > 1) {
        compress(data);
      } else {
        threeQuarters();
        oneQuarter();
      }
    }
  }
}
