// Does what `dotnet publish` does for Wait.dll, with no project and no NuGet. Takes the folder that has the two hosts.
using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

HostWriter.CreateAppHost(args[0] + "/apphost", "apphost", "Wait.dll");

HostWriter.CreateAppHost(args[0] + "/singlefilehost", "Wait", "Wait.dll");
var files = Directory.GetFiles(RuntimeEnvironment.GetRuntimeDirectory(), "*.dll").Concat(["Wait", "Wait.dll"]);
var bundler = new Bundler("Wait", "single", targetFrameworkVersion: Environment.Version);
bundler.GenerateBundle(files.Select(file => new FileSpec(file, Path.GetFileName(file))).ToList());
