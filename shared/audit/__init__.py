"""Tests a suite's checks and judge with control answers, whose worth is known beforehand."""
