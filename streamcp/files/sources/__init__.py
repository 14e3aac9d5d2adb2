"""From bytes to tables.

A format makes rows or columns of text, and a `TextTable` names them and gives them in blocks.
`Columns` reads a block's numbers and categories. A `TableReader` adds its times, series and ids.
"""
