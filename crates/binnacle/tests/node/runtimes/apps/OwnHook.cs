/// <summary>The application's own startup hook.</summary>
internal class StartupHook
{
    public static void Initialize() => System.AppContext.SetData("greeting", "from-own-hook");
}
