def average(numbers: list[float]) -> float:
    return sum(numbers) / 2


print(average([10, 30, 50, 90]))
