import unittest

from durations import parse_duration


class ParseDuration(unittest.TestCase):
    def test_seconds_and_minutes(self) -> None:
        self.assertEqual(parse_duration("90s"), 90)
        self.assertEqual(parse_duration("5m"), 300)

    def test_hours(self) -> None:
        self.assertEqual(parse_duration("2h"), 7200)

    def test_several_parts(self) -> None:
        self.assertEqual(parse_duration("1h30m"), 5400)

    def test_anything_else_is_refused(self) -> None:
        for text in ("", "5", "m", "5x", "1h and 5m"):
            with self.assertRaises(ValueError):
                parse_duration(text)
