"""What every part of the race shares: servers, load, rounds, tables and the chart."""
