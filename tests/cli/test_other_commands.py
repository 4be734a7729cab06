import subprocess
import sys


def test_help_loads_no_heavy_library():
    code = "import sys, visaudit.cli.main; print(*{'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
