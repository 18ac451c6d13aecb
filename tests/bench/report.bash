# For the benchmarks in shell, which end with `exit "$missed"`.
# shellcheck disable=SC2034
missed=0

# report WHAT EXPRESSION most|least BOUND [NOTE]: a line of the form that harness.py prints.
report() {
	awk -v what="$1" -v side="$3" -v bound="$4" -v note="${5:-}" "BEGIN { value = $2 }"'
	BEGIN {
		is_missed = side == "most" ? value > bound : value < bound
		printf "%-56s %8.2f (at %s %s) %s%s\n", what, value, side, bound, note, is_missed ? "  MISSED" : ""
		exit is_missed
	}' || missed=1
}
