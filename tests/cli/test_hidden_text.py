"""Characters that would turn text round, or hide it, never reach a terminal as they are."""

import json

from support import BUILD, Case

HIDDEN = "\u00ad\u061c\u200b\u200e\u200f\u2028\u2029\u202a\u202e\u2066\u2069\ufeff\U000e0041"


class HiddenText(Case):
    def test_in_names_and_paths(self):
        shown = "שלום می\u200cشود"
        for names in (f"a\u202eb {shown}", HIDDEN[:6], HIDDEN[6:]):
            trace = f"{HIDDEN}.gtap"
            self.run_program(BUILD / "tests/ending_job", names, GPUTAP_TRACE=trace)
            commands = (
                ["report", "--all"],
                ["report", "--json"],
                ["doctor"],
                ["top"],
                ["diff", "--all", trace],
                ["export", "-o", "-"],
                ["export", "--format", "prometheus", "-o", "-"],
            )
            printed = [self.gputap(*words, trace) for words in commands]
            printed.append(self.gputap("report", names, status=2))
            for done in printed:
                self.assertFalse(set(HIDDEN) & set(done.stdout + done.stderr), done.args)
            self.assertEqual(json.loads(printed[1].stdout)["spans"][0]["name"], names)
            if shown in names:
                self.assertIn(rf"a\xe2\x80\xaeb {shown}", printed[0].stdout)
