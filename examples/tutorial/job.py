"""Counts primes for a few seconds, so that there is something to profile."""

import math
import time


def is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


def count_primes(seconds: float) -> int:
    deadline = time.monotonic() + seconds
    number, primes = 2, 0
    while time.monotonic() < deadline:
        if is_prime(number):
            primes += 1
        number += 1
    return primes


print(count_primes(3), "primes")
