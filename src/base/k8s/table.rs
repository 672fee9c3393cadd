/// The rows of a table in `src/data`, each with missing cells as empty ones.
pub(crate) fn rows<const N: usize>(
    table: &'static str,
) -> impl DoubleEndedIterator<Item = [&'static str; N]> {
    table
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| {
            let mut cells = line.split('\t');
            std::array::from_fn(|_| cells.next().unwrap_or_default())
        })
}
