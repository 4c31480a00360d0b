"""Copy runs' small result files to results/reference/, to be committed."""

import json
import shutil
import sys
from pathlib import Path

for source in map(Path, sys.argv[1:]):
    target = source.parent / "reference" / source.name
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for name in ("folds.csv", "sweep.csv", "holdout.csv", "summary.json", "report.md"):
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)
    manifest = json.loads((source / "manifest.json").read_bytes())
    manifest["spec_file"] = f"../{manifest['spec_file']}"  # it now lies one folder deeper
    (target / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")
