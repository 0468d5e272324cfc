from benchmarks.report import SECONDS, Measurement, Report


def format_comparison(result, baseline):
    report = Report()
    report.compare(result, baseline)
    _, _, row = report.format_tables().splitlines()
    return [cell.strip() for cell in row.split("|")[1:-1]]


def test_compare_shows_ratio_with_precision_and_bleu():
    result = Measurement("Task", "A", 3000, "sentences/s", "float32", bleu=22.54)
    baseline = Measurement("Task", "B", 1200, "sentences/s", "int8", bleu=0.0)
    assert format_comparison(result, baseline) == [
        "Task",
        "3,000 sentences/s (A, float32, BLEU 22.5)",
        "1,200 sentences/s (B, int8, BLEU 0.0)",
        "2.50×",
    ]


def test_compare_inverts_ratio_of_durations():
    result, baseline = Measurement("Task", "A", 2, SECONDS), Measurement("Task", "B", 6, SECONDS)
    assert format_comparison(result, baseline)[3] == "3.00×"
