#!/usr/bin/env bash
# Installs the recorder's dependencies where the job will not notice them, and starts it.
set -euo pipefail
action=$AGENTDIFF_ACTION_PATH
venv=$RUNNER_TEMP/agentdiff-record

# Only replay and max-cost need GitHub's API and the price list.
if [ -n "${AGENTDIFF_INPUT_DATA_BRANCH:-}${AGENTDIFF_INPUT_MAX_COST:-}" ]; then
  requirements=$action/replay-requirements.txt
else
  requirements=$action/requirements.txt
fi

venv_python() {
  if [ -d "$venv/Scripts" ]; then echo "$venv/Scripts/python.exe"; else echo "$venv/bin/python"; fi
}

# Makes an empty environment, and sets $installer to a Python that has pip. The job's own Python may
# be too old, and hosted runners keep newer ones in their tool cache.
make_venv() {
  local python
  for python in python3 python python3.{11..20} \
    "${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}"/Python/3.[1-9][0-9].*/*/{bin/python,python.exe}; do
    if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' &&
      "$python" -I -m venv --clear --without-pip "$venv"; then
      installer=$python
      "$python" -I -c 'import pip' && return 0
      installer=$(venv_python) # this takes longer than all the rest, so it is the last resort
      "$installer" -I -m ensurepip && return 0
    fi
  done
  return 1
}

if ! cmp -s "$requirements" "$venv/installed.txt"; then # a job may record more than once
  if ! make_venv >/dev/null 2>&1; then
    echo "::error::The recorder needs Python 3.11 or later, with pip or venv, and found none." \
      "Your agent can stay on its own version. Add this step before it:" \
      "{uses: actions/setup-python@v7, with: {python-version: '3.13', update-environment: false}}." \
      "On Debian or Ubuntu, the package python3-venv may be all that is missing."
    exit 2
  fi
  packages=$("$(venv_python)" -I -c 'import sysconfig; print(sysconfig.get_path("platlib"), end="")')
  # The job's settings for where to fetch packages hold here, but not those for where to put them.
  env -u AGENTDIFF_INPUT_GITHUB_TOKEN -u PIP_PREFIX -u PIP_ROOT -u PIP_CONSTRAINT \
    PIP_USER=false PIP_REQUIRE_VIRTUALENV=false PIP_ROOT_USER_ACTION=ignore \
    "$installer" -I -m pip install --quiet --disable-pip-version-check --no-compile --target "$packages" \
    --only-binary=:all: --require-hashes --no-deps --requirement "$requirements"
  cp "$requirements" "$venv/installed.txt"
fi

exec "$(venv_python)" -I "$action/entrypoint.py"
