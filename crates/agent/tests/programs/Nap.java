/** Sleeps again and again, each time for the milliseconds that its argument gives. */
public class Nap {
  static void doze(long millis) throws InterruptedException {
    Thread.sleep(millis);
  }

  public static void main(String[] args) throws InterruptedException {
    System.out.println("ready");
    while (true) doze(Long.parseLong(args[0]));
  }
}
