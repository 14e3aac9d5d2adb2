"""The panel's time: clocks, steps, sums of transactions, closed hours and the future's rows."""
