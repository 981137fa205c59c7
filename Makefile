# make install   set up .venv, for a workspace or for the commands. LEAN=1 is enough for the node
# make demo      the built-in drive through the real node, into output/demo/
# make test      lint, type-check and test
# make test-all  the same with the slow tests too
# make lock      move requirements.lock on to the latest releases

VENV ?= .venv
# Much of a test's time goes to waiting for ROS, so two run at once.
PYTEST_FLAGS ?= --numprocesses 2 --dist loadfile

# The first of these programs that runs this code.
first_python = $(shell for each in $(1); do $$each -c '$(2)' 2>/dev/null && echo $$each && break; done)
VERSION := $(shell cat .python-version)

ifneq ($(ROS_DISTRO),)
PYTHON ?= $(call first_python,/usr/bin/python3 python3,import rclpy)
NO_PYTHON = No python3 here can import $(ROS_DISTRO)'s rclpy, so install ros-$(ROS_DISTRO)-rclpy and source ROS again
else ifneq ($(wildcard /etc/nv_tegra_release),)
# NVIDIA's torch is built for the system's Python.
PYTHON ?= /usr/bin/python3
else
PYTHON ?= $(call first_python,python$(VERSION) python3,import sys; sys.exit(not sys.version.startswith("$(VERSION).")))
NO_PYTHON = Install Python $(VERSION), as with `uv python install $(VERSION)`, or name another from 3.10 up with PYTHON=
endif

ifeq ($(ROS_DISTRO),)
# No ROS is sourced, so the demo and the tests get it from wheels. Real ROS does not load beside
# those, so they have a venv of their own.
WORK = $(VENV)-wheels
ROS = requirements-ros.txt
RUN = AMENT_PREFIX_PATH="$(abspath $(WORK))" $(WORK)/bin/python -m
# uv compiles nothing, and without this every test's process would compile torch again.
demo test test-all lint: export PYTHONDONTWRITEBYTECODE =
else
WORK = $(VENV)
RUN = $(WORK)/bin/python -m
endif

# Runs a command, and shows what it printed only if it fails.
quietly = printed=$$($(1) 2>&1) || { printf '%s\n' "$$printed"; exit 1; }
INSTALLER = $(or $(PYTHON),$(error $(NO_PYTHON))) tools/install.py
INSTALL = $(INSTALLER) $(@D) $(filter %.txt,$^) && touch $@
ALWAYS = requirements-lean.txt requirements.lock setup.py

.PHONY: demo test test-all lint install lock
.SILENT:

demo: $(WORK)/.demo
	$(RUN) suplid_ros demo -o output/demo

test: lint
	$(RUN) pytest --quiet -m "not slow" $(PYTEST_FLAGS)

test-all: lint
	$(RUN) pytest --quiet $(PYTEST_FLAGS)

lint: $(WORK)/.test
	echo "Checking style, types and imports."
	$(call quietly,$(RUN) ruff check)
	$(call quietly,$(RUN) ruff format --check)
	$(call quietly,$(RUN) mypy)
	$(call quietly,$(WORK)/bin/lint-imports --no-cache)

install: $(VENV)/.installed$(if $(LEAN),-lean)

lock: $(WORK)/.demo
	$(RUN) uv pip compile --quiet --upgrade --python-version $(VERSION) --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.lock requirements*.txt

$(VENV)/.installed-lean: $(ALWAYS)
	$(INSTALL)

$(VENV)/.installed: requirements.txt $(ALWAYS)
	$(INSTALL)

$(WORK)/.demo: $(ROS) $(ALWAYS)
	$(INSTALL)

$(WORK)/.test: requirements.txt requirements-test.txt $(ROS) $(ALWAYS)
	$(INSTALL)
