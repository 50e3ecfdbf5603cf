"""The man page and the shells' completion have what `--help` has."""

import functools
import re
import shutil
import subprocess
import unittest

from support import GPUTAP, ROOT, Case

PACKAGING = ROOT / "packaging"

BASH = """
source "$1" && shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_gputap "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""

# Outside the line editor, the functions that would offer the words print them.
ZSH = """
_describe() { print -- ${${(P)2}%%:*} }
_normal() { print -- command $words[1] }
_files() { print files }
words=("${@:2}") CURRENT=$(($# - 1))
source $1
"""


@functools.cache
def help_of(*command):
    return subprocess.check_output([GPUTAP, *command, "--help"], text=True)


def commands():
    return re.findall(r"^  (\w+)  ", help_of(), re.MULTILINE)


def options_in(text):
    return set(re.findall(r"(?<![\w-])(--\w[\w-]*|-\w\b)", text))


def words_in(text):
    return set(re.findall(r"[\w-]+", text))


class ManPage(Case):
    def test_it_describes_each_command_and_option_and_no_other(self):
        page = (PACKAGING / "gputap.1").read_text().replace("\\-", "-")
        parts = dict(re.findall(r'^\.S[SH] (?:"gputap )?(\w+)(.*?)(?=^\.S[SH])', page, re.M | re.S))
        self.assertEqual([name for name in parts if name.islower()], commands())

        for command in commands():
            text = parts[command] + (parts["WINDOW"] if "WINDOW" in parts[command] else "")
            described = re.findall(r"^\.TP\n\.BI? (\S+)", text, re.MULTILINE)
            self.assertCountEqual(described, options_in(help_of(command)), command)

    def test_it_lists_the_sources_that_the_program_has(self):
        page = (PACKAGING / "gputap.1").read_text()
        listing = re.compile(r"Only some of (.*);")
        self.assertEqual(listing.search(page)[1], listing.search(help_of("run"))[1])

    @unittest.skipUnless(shutil.which("groff"), "there is no groff")
    def test_it_formats_without_a_warning(self):
        done = self.run_program("groff", "-man", "-ww", "-Tutf8", PACKAGING / "gputap.1")
        self.assertEqual(done.stderr, "")


class EachShell:
    def offers(self, *words):
        done = self.run_program(*self.SHELL, GPUTAP, *words)
        self.assertEqual(done.stderr, "")
        return done.stdout.split()

    def test_it_offers_the_commands(self):
        self.assertEqual([word for word in self.offers("") if word[0] != "-"], commands())

    def test_it_offers_each_commands_options(self):
        for command in commands():
            self.assertCountEqual(
                self.offers(command, "-"), {"--help", *options_in(help_of(command))}
            )


class Bash(EachShell, Case):
    SHELL = ("bash", "-c", BASH, "bash", PACKAGING / "gputap.bash")

    def test_it_offers_the_values_that_the_help_lists(self):
        for command, before, listing in (
            ("demo", [], r"\[(decode.*)\]"),
            ("demo", ["--backend"], r"--backend NAME  (.*);"),
            ("demo", ["--limit"], r"--limit NAME  .*: (.*);"),
            ("run", ["--sources"], r"Only some of (.*);"),
            ("top", ["--view"], r"--view NAME  (.*)"),
            ("top", ["--sort", "="], r"--sort KEY  (.*)"),
            ("report", ["--by"], r"(?s)Add a table by (.*?)\."),
            ("export", ["--format"], r"--format (\S+) -o"),
            ("control", ["job.gtap"], r"(?m)^  ([a-z, -]+?)(?: [A-Z]+)?  "),
            ("control", ["job.gtap", "nccl-mask"], r"a number, (.*)"),
        ):
            listed = words_in(" ".join(re.findall(listing, help_of(command))))
            listed -= words_in(
                "or and of by collectives those transfers" if command != "top" else "or"
            )
            self.assertTrue(listed)
            self.assertCountEqual(self.offers(command, *before, ""), listed)

    def test_it_leaves_files_to_the_shell(self):
        self.assertEqual(self.offers("report", ""), [])
        self.assertEqual(self.offers("demo", "-o", ""), [])

    def test_the_traced_command_is_not_given_our_options(self):
        self.assertIn("bash", self.offers("run", "-o", "traces/", "--", "bas"))
        self.assertEqual(self.offers("run", "python", "-"), [])


@unittest.skipUnless(shutil.which("zsh"), "there is no zsh")
class Zsh(EachShell, Case):
    SHELL = ("zsh", "-fc", ZSH, "zsh", PACKAGING / "gputap.zsh")

    def test_it_hands_files_and_the_traced_command_on(self):
        self.assertEqual(self.offers("report", ""), ["files"])
        self.assertEqual(self.offers("run", "-q", "--", "python", "-"), ["command", "python"])
