#!/usr/bin/env python3
"""sluice tune's decisions, on made-up machines whose best setting is known."""

import random
import unittest
from collections import Counter

from support import InFolder

from sluice_cli.launcher import Parameter
from sluice_cli.tune.command import parameter_file
from sluice_cli.tune.sweep import sweep

START = {"batch_bytes": "64k", "credits": "4"}
CANDIDATES = {"batch_bytes": ["16k", "65536", "256k"], "credits": ["2", "4", "8"]}


def choices(speed, noise=0.0, seed=0):
    """`speed` gives the true rate of each workload under some settings."""
    generator = random.Random(seed)

    def measure(settings, _progress):
        luck = generator.lognormvariate(0, noise)
        return {str(workload): rate * luck for workload, rate in enumerate(speed(settings))}
    return list(sweep(measure, START, CANDIDATES, 5))


def tuned(*machine, **noise):
    return {choice.name: choice.value for choice in choices(*machine, **noise)}


def when_large(rates):
    return lambda settings: rates if settings["batch_bytes"] == "256k" else [1] * len(rates)


class Sweep(unittest.TestCase):
    def test_a_clear_winner_is_taken_and_carried_forward(self):
        def speed(settings):
            large = settings["batch_bytes"] == "256k"
            return [(2 if settings["credits"] == "8" else 1.5) if large else 1]
        self.assertEqual(tuned(speed, noise=0.03), {"batch_bytes": "256k", "credits": "8"})

    def test_noise_alone_hardly_ever_changes_a_default(self):
        changed = sum(tuned(lambda _: [1], noise=0.2, seed=seed) != START for seed in range(300))
        self.assertLessEqual(changed, 3)

    def test_a_gain_within_the_noise_or_too_small_is_declined(self):
        self.assertEqual(tuned(when_large([1.1]), noise=0.3), START)
        self.assertEqual(tuned(when_large([1.02])), START)

    def test_high_noise_is_pointed_out(self):
        self.assertTrue(choices(lambda _: [1], noise=0.5)[0].inconclusive)
        self.assertFalse(choices(lambda _: [1], noise=0.02)[0].inconclusive)

    def test_a_gain_that_costs_another_workload_is_declined(self):
        self.assertEqual(tuned(when_large([3, 0.8])), START)
        self.assertEqual(tuned(when_large([3, 0.95]))["batch_bytes"], "256k")

    def test_a_winner_must_win_again(self):
        runs = Counter()

        def lucky_at_first(settings):
            runs[settings["batch_bytes"]] += 1
            return [2 if settings["batch_bytes"] == "256k" and runs["256k"] <= 5 else 1]
        first = choices(lucky_at_first)[0]
        self.assertEqual((first.finalist, first.value), ("256k", "64k"))

    def test_runs_interleave_and_an_equal_size_is_not_tried_twice(self):
        order = []
        tuned(lambda settings: order.append(settings["batch_bytes"]) or [1])
        self.assertEqual(order[:6], ["64k", "16k", "256k", "16k", "256k", "64k"])

    def test_a_machine_that_speeds_up_favours_no_value(self):
        clock = iter(range(1000))
        self.assertEqual(tuned(lambda _: [1.1 ** next(clock)]), START)


class ParameterFile(InFolder):
    def settings(self, heading, credits_is_default):
        parameters = {"osc_sluice_batch_bytes": Parameter("64k", True),
                      "osc_sluice_credits": Parameter("4", credits_is_default)}
        lines = parameter_file(heading, choices(when_large([2])), parameters).splitlines()
        self.assertLess(max(map(len, lines)), 1000)
        return [line for line in lines if not line.startswith("#")]

    def test_holds_winners_and_the_users_own_values_but_no_default(self):
        self.assertEqual(self.settings("", True), ["--mca osc_sluice_batch_bytes 256k"])
        self.assertEqual(self.settings("", False)[1:], ["--mca osc_sluice_credits 4"])

    def test_arguments_in_the_heading_stay_a_comment(self):
        self.assertEqual(self.settings("a\n--mca x y" + "\u00e9" * 2000, True),
                         self.settings("", True))

    def test_bad_options_are_refused_before_any_launch(self):
        for options, status, phrase in [(["--repeats", "1"], 2, "2 or more"),
                                        (["--seconds", "nan"], 2, "above 0"),
                                        (["--sweep", "batch_bytes"], 2, "NAME=VALUE"),
                                        (["--output", self.folder / "no/file"], 1, "cannot write")]:
            result = self.command("tune", *options, "-np", "2")
            self.assertEqual(result[0], status)
            self.assertIn(phrase, result[1])


if __name__ == "__main__":
    unittest.main()
