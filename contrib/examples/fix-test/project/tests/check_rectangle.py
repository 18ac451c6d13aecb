import sys

from rectangle import area

for width, height, expected in [(3, 4, 12), (5, 1, 5), (0, 7, 0)]:
    actual = area(width, height)
    if actual != expected:
        sys.exit(f"area({width}, {height}) gave {actual}, expected {expected}")
print("all tests pass")
