// Sleeps again and again, each time for the milliseconds that its argument gives.
static class Nap {
  [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
  static int doze(int millis) {
    System.Threading.Thread.Sleep(millis);
    return millis;
  }

  static void Main(string[] args) {
    System.Console.WriteLine("ready");
    while (true) doze(int.Parse(args[0]));
  }
}
