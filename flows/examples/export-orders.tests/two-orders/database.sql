CREATE TABLE products (code TEXT PRIMARY KEY, price DECIMAL(10,2));
INSERT INTO products VALUES ('bolt', 0.12), ('nut', 1.05);

CREATE TABLE order_lines (id INTEGER PRIMARY KEY, order_no TEXT, day DATE, customer TEXT, sku TEXT, qty INTEGER);
INSERT INTO order_lines VALUES
  (1, '00417', '2025-01-30', 'Müller & Söhne', 'bolt', 200),
  (2, '00417', '2025-01-30', 'Müller & Söhne', 'nut', 3),
  (3, '00418', '2025-01-31', 'Café Noël; Lyon', 'nut', 11);
