// Prints .NET's version, and waits.
System.Console.WriteLine(System.Environment.Version);
System.Threading.Thread.Sleep(120000);
