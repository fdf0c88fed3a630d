// Starts the command in its arguments, if there is one. Then prints Java's version, and waits.
public class Wait {
    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            new ProcessBuilder(arguments).start().getInputStream().read();
        }
        System.out.println(System.getProperty("java.version").replaceFirst("^1\\.", "").replace('_', '.'));
        Thread.sleep(120000);
    }
}
