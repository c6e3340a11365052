COPY (SELECT -7 AS i, 18446744073709551615::UBIGINT AS u, -0.05::DECIMAL(9,2) AS d, -12345678901234567890.12::DECIMAL(30,3) AS w,
  1.1::FLOAT AS f, 'NaN'::DOUBLE AS n, true AS b, 'é"' AS s, DATE '1969-12-31' AS day, TIMESTAMP '2026-03-04 13:45:10.5' AS ts,
  TIMESTAMPTZ '2026-03-04 13:00:00+01' AS z, TIME '08:30:00' AS t, '00000000-0000-0000-0000-0000000000ff'::UUID AS id,
  '{"a": 1}'::JSON AS j, '\xFF'::BLOB AS raw, NULL::INT AS none) TO 'scalars.parquet' (COMPRESSION snappy);
COPY (FROM (VALUES
  ([[1, NULL], [], NULL], {a: 'x', lines: [{q: 1.50}, {q: NULL}]}, MAP {1: 'a', 2: NULL}),
  ([], {a: NULL, lines: NULL}, MAP {}),
  (NULL, NULL, NULL)) AS t(l, o, m)) TO 'nested.parquet' (COMPRESSION uncompressed);
