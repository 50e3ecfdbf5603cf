"""What every command does with its options."""

from support import Case


class Options(Case):
    def test_an_unknown_option_is_named(self):
        for options, named in (
            (["--jsno"], "--jsno"),
            (["-x"], "-x"),
            (["--json", "-xy"], "-x"),
            (["job.gtap", "--json", "-x"], "-x"),
        ):
            with self.subTest(options):
                done = self.gputap("report", *options, "job.gtap", status=2)
                self.assertIn(f"unknown option {named}\n", done.stderr)

    def test_a_word_may_be_in_any_case(self):
        trace = self.record()
        self.gputap("report", "--by", "Lane", trace)
        self.gputap("top", "--sort", "Mean", "--view", "Spans", "-n", "1", trace)
        self.assertIn("# TYPE", self.gputap("export", "-o-", "--format=PROMETHEUS", trace).stdout)
