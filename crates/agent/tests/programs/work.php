<?php
// Three quarters of its time under one method, and a quarter under another, which calls through C. It runs for the
// milliseconds that MILLISECONDS gives, as a command or as a request.
function burn(int $value): int {
    for ($count = mt_rand(0, 30000); $count < 50000; $count++) $value = ($value * 31 + $count) & 0xffff;
    return $value;
}

class Work {
    function threeQuarters(): int {
        return burn(burn(burn(1)));
    }

    function oneQuarter(): array {
        return array_map('burn', [1]);
    }
}

$work = new Work();
for ($end = hrtime(true) + 1e6 * getenv('MILLISECONDS'); hrtime(true) < $end; ) {
    $work->threeQuarters();
    $work->oneQuarter();
}
