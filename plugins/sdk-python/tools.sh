# shellcheck shell=sh
# Sourced from this folder. Puts the tools of requirements.txt on PATH, from a virtual environment in the user's cache.
tools="${PHASEGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/phasegate}/sdk-python-$(cksum < requirements.txt | cut -d ' ' -f 1)"
if [ ! -f "$tools/.complete" ]; then
    python3 -m venv --clear "$tools"
    "$tools/bin/python" -m pip install --quiet --requirement requirements.txt
    touch "$tools/.complete"
fi
export PATH="$tools/bin:$PATH" PYTHONDONTWRITEBYTECODE=1 PYTHONUTF8=1
