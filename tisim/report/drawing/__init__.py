"""The figures of a report. Only this package loads seaborn and matplotlib, so import it only to draw."""
