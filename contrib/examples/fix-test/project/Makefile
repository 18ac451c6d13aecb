.PHONY: test
test:
	@PYTHONPATH=src python3 -B tests/check_rectangle.py
