name: ROS 2

on: [push, pull_request]

permissions:
  contents: read

jobs:
  colcon:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted, lyrical]
    container:
      image: ros:${{ matrix.distro }}
      options: --shm-size=1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/suplid_ros
      - name: Install
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          apt-get update
          rosdep update
          rosdep install --from-paths src --ignore-src --skip-keys rviz2 -y
          make -C src/suplid_ros .venv/.test
      - name: Build and test
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          source src/suplid_ros/.venv/bin/activate
          colcon build
          python -m colcon test --event-handlers console_direct+ --return-code-on-test-failure
