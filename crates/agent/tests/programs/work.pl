# Three quarters of its time under one subroutine, and a quarter under another, which calls through C. Its argument is
# milliseconds of CPU.
package Work;
use strict;
use utf8;
use List::Util 'first';

sub burn {
    my $value = 0;
    $value = ($value * 31 + $_) & 0xffff for 1 .. 5_000 + rand 10_000;
    return $value;
}

sub three_quarters {
    burn() for 1 .. 3;
}

sub größe {
    first { burn() } 1;
}

while ((times)[0] < $ARGV[0] / 1000) {
    three_quarters();
    größe();
}
