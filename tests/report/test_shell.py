import json
import os
import shutil
import subprocess
import sys

import pytest

from rpcore.report.command import command_line

SHARED = [
    *("plain", "größe", "pca,rpe", "1-5,20", "--missing=-1.5", "--missing=", "C:/my data/a.csv"),
    *("it's", "a&b", "<i>kind</i>", "fat (%)", "price ($)", "#1", "@home", "~", "a;b|c", "*", "a,"),
    *("{x}", "yes!", r"a\b", "--drop=-a b"),
]
AWKWARD = [
    "$HOME",
    'say "no"',
    "`id`",
    "a!b",
    "end\\",
    "two\nlines",
    "tab\t'\\n%s",
    "caf\udce9.csv",
]


def received(shell, words):
    echo = [sys.executable, "-c", "import sys, json; print(json.dumps(sys.argv[1:]))"]
    line = command_line([*echo, *words])
    return json.loads(subprocess.run([*shell, line], capture_output=True, check=True).stdout)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_real_shell_gives_the_words_back(shell):
    if os.name != "posix" or not shutil.which(shell):
        pytest.skip(f"needs {shell} on a POSIX system")
    words = SHARED + AWKWARD
    assert received([shell, "-c"], words) == words
