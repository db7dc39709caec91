"""Run the tutorial as a reader would: its code blocks in order, in an empty folder."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

text = (Path(__file__).parent.parent / "docs/tutorial.md").read_text(encoding="utf-8")
with tempfile.TemporaryDirectory() as folder:
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.M | re.S):
        if named := re.match(r"# (\w+\.py)\n", code):
            Path(folder, named[1]).write_text(code, encoding="utf-8")
        else:
            runner = [sys.executable, "-c"] if language == "python" else ["sh", "-ec"]
            subprocess.run([*runner, code], cwd=folder, check=True)
print("The tutorial ran.")
