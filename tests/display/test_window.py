"""The `human` mode, on a virtual display that the tests start."""

import copy
import ctypes
import os
import shutil
import struct
import subprocess
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pygame
import pytest
from PIL import ImageGrab

import parlour
from parlour.display import window

OLYMPICS, TROPICO = "olympics_env:Olympics-v0", "tropico_env:Tropico-v0"


@pytest.fixture(scope="module")
def display():
    if not shutil.which("Xvfb") and not os.environ.get("CI"):
        pytest.skip("needs Xvfb (Debian: apt-get install xvfb)")
    command = "Xvfb -displayfd 1 -nolisten tcp -noreset -screen 0 720x480x24"
    with (
        subprocess.Popen(command.split(), stdout=subprocess.PIPE, text=True) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            name = f":{int(server.stdout.readline())}"
            patch.setenv("DISPLAY", name)
            patch.setenv("SDL_VIDEODRIVER", "x11")
            patch.setenv("SDL_FRAMEBUFFER_ACCELERATION", "0")  # OpenGL in software is slow.
            pygame.display.quit()
            yield name
        finally:
            pygame.display.quit()
            server.terminate()


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(window, "time", SimpleNamespace(sleep=waits.append, monotonic=lambda: 0))
    yield waits
    pygame.display.quit()  # So that one failure leaves no window in the next test's way.


def shown(display):
    return np.asarray(ImageGrab.grab(xdisplay=display))


def click_close(display):
    """Send the top window what a window manager does. An event posted in pygame is not the same."""
    x11, word = ctypes.CDLL("libX11.so.6"), ctypes.c_ulong
    x11.XOpenDisplay.restype = ctypes.c_void_p
    server = ctypes.c_void_p(x11.XOpenDisplay(display.encode()))
    windows, count = ctypes.POINTER(word)(), ctypes.c_uint()
    found = map(ctypes.byref, [word(), word(), windows, count])
    x11.XQueryTree(server, word(x11.XDefaultRootWindow(server)), *found)
    top = windows[count.value - 1]
    kind, close = (x11.XInternAtom(server, n, 0) for n in (b"WM_PROTOCOLS", b"WM_DELETE_WINDOW"))
    message = struct.pack("iLiPLLil", 33, 0, 1, 0, top, kind, 32, close).ljust(192, b"\0")
    x11.XSendEvent(server, word(top), 0, word(0), message)
    x11.XCloseDisplay(server)


def picture(id, **keywords):
    env = gym.make(id, render_mode="rgb_array", seat=0, **keywords)
    env.reset(seed=3)
    return env.render()


@pytest.mark.parametrize("id", [OLYMPICS, TROPICO])
@pytest.mark.parametrize(
    "make",
    [
        lambda id: gym.make(id, render_mode="human", seat=0),
        lambda id: gym.make_vec(id, 2, render_mode="human", seat=0),
        lambda id: parlour.aec_env(id, render_mode="human"),
        lambda id: parlour.parallel_env(id, render_mode="human"),
        lambda id: parlour.batch(id, 2, render_mode="human"),
    ],
    ids=["single", "vector", "aec", "parallel", "batch"],
)
def test_a_window_opens_with_the_picture_and_closes(display, waits, id, make):
    env = make(id)
    assert not shown(display).any()
    env.reset(seed=3)
    assert env.render() is None
    assert np.array_equal(shown(display), picture(id))
    env.close()
    assert not shown(display).any()


def test_each_step_is_shown_at_the_pace_of_render_fps(display, waits):
    env, twin = (gym.make(OLYMPICS, render_mode=mode, seat=0) for mode in ("human", "rgb_array"))
    env.metadata["render_fps"] = 4
    for each in env, twin:
        each.reset(seed=3)
        each.step(0)
    assert np.array_equal(shown(display), twin.render())
    assert waits == [0, 0.25]
    env.close()


def test_the_game_goes_on_when_its_user_closes_the_window(display, waits):
    env = gym.make(OLYMPICS, render_mode="human", seat=0)
    env.reset(seed=3)
    click_close(display)
    env.step(0)
    waits.clear()
    env.step(8)
    assert not waits
    assert not shown(display).any()


def test_the_window_comes_back_after_a_copy_closes_it(display, waits):
    env = gym.make(OLYMPICS, render_mode="human", seat=0)
    env.reset(seed=3)
    twin = copy.deepcopy(env)
    twin.step(0)
    twin.close()
    env.render()
    assert np.array_equal(shown(display), picture(OLYMPICS))
    env.close()


def test_no_display_is_a_warning_and_holds_nothing_up(waits, monkeypatch):
    pygame.display.quit()
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.display.init()  # What SDL falls back on.
    monkeypatch.delenv("SDL_VIDEODRIVER")
    env = gym.make(OLYMPICS, render_mode="human", seat=0)
    with pytest.warns(UserWarning, match="found no display"):
        env.reset(seed=3)
    env.step(0)
    env.close()
    pygame.display.quit()
    assert not waits
