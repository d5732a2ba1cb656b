"""Two studies that are run and published with labbook, through its public interface only."""
