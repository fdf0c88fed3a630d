// Three quarters of its time under one method, and a quarter under another, which calls through a generic type of the
// framework's. Its argument is milliseconds.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Shop;

static class Work {
  static int sink;

  struct Item {}

  static class Inner {
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Burn() {
      // A fixed length could fall in step with the sampling.
      int value = sink, length = 50000 + (sink & 0xffff);
      for (int count = 0; count < length; count++) value = value * 31 + (count ^ (value >> 3));
      sink = value;
    }
  }

  // A call that is followed by a statement keeps its caller's frame.
  [MethodImpl(MethodImplOptions.NoInlining)]
  static void ThreeQuarters() {
    for (int count = 0; count < 3; count++) Inner.Burn();
    sink++;
  }

  [MethodImpl(MethodImplOptions.NoInlining)]
  static void OneQuarter(List<Item> items, List<string> texts) {
    items.ForEach(_ => texts.ForEach(_ => Inner.Burn()));
    sink++;
  }

  static void Main(string[] args) {
    var (items, texts) = (new List<Item> { new() }, new List<string> { "" });
    for (long end = Environment.TickCount64 + long.Parse(args[0]); Environment.TickCount64 < end;) {
      ThreeQuarters();
      OneQuarter(items, texts);
    }
  }
}
