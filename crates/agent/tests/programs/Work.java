/** Three quarters of its time under one method, and a quarter under another. */
public class Work {
  static volatile int sink;

  static void burn() {
    int value = sink;
    for (int count = 0; count < 100000; count++) value = value * 31 + (count ^ (value >> 3));
    sink = value;
  }

  static void threeQuarters() {
    burn();
    burn();
    burn();
  }

  static void oneQuarter() {
    burn();
  }

  public static void main(String[] args) {
    for (long end = System.currentTimeMillis() + 3000; System.currentTimeMillis() < end; ) {
      threeQuarters();
      oneQuarter();
    }
  }
}
