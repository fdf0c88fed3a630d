/** Stands for another vendor's agent. It shows that it ran by setting the server's greeting. */
public class OtherAgent {
  public static void premain(String arguments) {
    System.setProperty("greeting", "from-other-agent");
  }
}
