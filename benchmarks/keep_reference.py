"""Copy runs' small result files to results/reference/, to be committed."""

import json
import shutil
import sys
from pathlib import Path

KEPT = ("folds.csv", "sweep.csv", "holdout.csv", "summary.json", "report.md")
ALSO_KEPT = {"overall": ("report.html", "score_table.csv", "score_table.tex")}  # the one to cite

for source in map(Path, sys.argv[1:]):
    target = source.parent / "reference" / source.name
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for name in KEPT:
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)
    for name in ALSO_KEPT.get(source.name, ()):
        shutil.copyfile(source / name, target / name)
    manifest = json.loads((source / "manifest.json").read_bytes())
    manifest["spec_file"] = f"../{manifest['spec_file']}"  # it now lies one folder deeper
    (target / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")
