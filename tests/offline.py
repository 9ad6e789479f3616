"""Commands that must reach no network but their own loopback."""

import os

ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def with_ray_offline(command, home):
    """Returns the command and its environment."""
    # Without this file in its home, Ray asks cloud metadata services where it is, even with its
    # statistics off. The network namespace, which has only loopback, makes sure.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    offline = {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    return [*ISOLATED, *command], os.environ | offline
