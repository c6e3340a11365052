package formats_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/csv"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/pins"
)

// outline gives what a CSV text reads as: titles, the number of rows, footer and rejections, or the error.
func outline(t *testing.T, footer formats.Footer, settings formats.Settings, text string) string {
	t.Helper()
	format := csv.Auto()
	format.Footer = footer
	got := decodetest.Read(t, format, settings, decodetest.Stream("f", text))
	if got.Err != nil {
		return got.Err.Error()
	}
	around := got.Schemas[0].PassedOver
	return strings.Join(append([]string{fmt.Sprintf("%q %d %q", around.Titles, len(got.Rows), around.Footer)}, got.Rejected...), " ")
}

// expect wants a text's outline to be want, or to have its parts between ... in order.
func expect(t *testing.T, footer formats.Footer, text, want string) {
	t.Helper()
	got := outline(t, footer, formats.Settings{}, text)
	rest, matches := got, true
	for part := range strings.SplitSeq(want, "...") {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		matches = matches && found
	}
	if !matches || got != want && !strings.Contains(want, "...") {
		t.Errorf("%q:\n got %s\nwant %s", text[max(len(text)-200, 0):], got, want)
	}
}

const (
	auto      = formats.FooterAuto
	statement = "Date,Text,Amount\n2026-03-02,Rent,-900.00\n2026-03-03,Invoice 17,1250.40\n2026-03-04,Fee,-3.10\n"
	customers = "customer,city,amount\nBerg,Lyon,10.00\nHill,Bath,5.00\n"
)

func TestATotalThatAgreesIsPassedOver(t *testing.T) {
	for text, want := range map[string]string{
		statement + "\nTotal,,347.30\n":                            `[] 3 [["Total" "" "347.30"]]`,
		statement + ",GRAND TOTAL:,$347.3":                         `[] 3 [["" "GRAND TOTAL:" "$347.3"]]`,
		statement + "Total,347.30\n":                               `[] 3 [["Total" "347.30"]]`,
		statement + "Total,3,347.30\n":                             `[] 3 [["Total" "3" "347.30"]]`,
		statement + "Total March,EUR,347.30\n\x1a":                 `[] 3 [["Total March" "EUR" "347.30"]]`,
		statement + "Total records,3\n":                            `[] 3 [["Total records" "3"]]`,
		statement + "-------\nSubtotal,,347.30\nTotal,,347.30\n":   `[] 3 [["-------"] ["Subtotal" "" "347.30"] ["Total" "" "347.30"]]`,
		"Text;Betrag\nMiete;1.200,50\nStrom;99,50\nSumme;1.300,00": `[] 2 [["Summe" "1.300,00"]]`,
		"item,kg\na,0.333\nb,\nc,n/a\nd,0.333\nTotal,0.67\n":       `[] 4 [["Total" "0.67"]]`,
		"kg,item\n1,a\n2,b\n3,Total\n":                             `[] 2 [["3" "Total"]]`,
		"item,kg\na,1\nb,2\nTotal for March,3\n":                   `[] 2 [["Total for March" "3"]]`,
		"Date,Text,Amount\nTotal,,0.00\n":                          `[] 0 [["Total" "" "0.00"]]`,
	} {
		expect(t, auto, text, want)
	}
}

func TestRowsThatOnlyLookLikeAFooterAreData(t *testing.T) {
	for _, last := range []string{"Total,Paris,70.00", "Cole,Rome,15.00", "Total Energies,Paris,1.00", "Cole,,", "\nCole,Rome,1.00", "Trailer,Rome,2"} {
		expect(t, auto, customers+last+"\n", "[] 3 []")
	}
	expect(t, auto, "id,name,amount\n1,Berg,10\n2,Hill,5\n3,Total,70\n", "[] 3 []")
	expect(t, auto, "name\nBerg\nTotal\n", "[] 2 []")
	expect(t, auto, "name,amount\nBerg,1\nTotal Wine,7\n", "[] 2 []")
	expect(t, auto, "id,name,note\n1,a,x\n2,b,y\nA3,c,\n", "[] 3 []")
	expect(t, auto, statement+"2026-03-05,Fe", "[] 3 [] 5: column 3: the row ends after 2 of 3 fields...set Footer to 1")
}

func TestOtherEndingsAreRefusedAndTheRemedyWorks(t *testing.T) {
	for ending, want := range map[string]string{
		"Total,,1347.30\n":                       "f, line 5: the total is 1347.30, but the 3 rows above it add up to 347.30",
		"Total,,347.31\n":                        "add up to 347.30",
		"Total,,34":                              "add up to 347.30",
		"Total,4,347.30\n":                       "nor the count of the 3 rows",
		"Total,,\n":                              "has no number",
		"Total,3 items,347.30\n":                 "data or a footer",
		",,347.30\n":                             "data or a footer",
		"*** End of report ***,,\n":              "data or a footer",
		"Closing balance,,1347.30\n":             "data or a footer",
		"\nPrinted by Ada,,\nPage 1 of 1,,\n":    "f, line 6: ",
		"T,3,347.30\n":                           "data or a footer",
		"TRL,3,347.30\n":                         "data or a footer",
		"Total,,347.30\n(3 rows affected)\n":     "f, line 6: ",
		"Total debit,,-903.10\nTotal in,,1250\n": "f, line 5: ",
	} {
		rows := len(strings.Split(strings.TrimSpace(ending), "\n"))
		expect(t, auto, statement+ending, fmt.Sprintf("%s...set Footer to %d ", want, rows))
		expect(t, formats.Footer(rows), statement+ending, "[] 3 [[...")
	}
	expect(t, auto, customers+"Total,Paris,15.00\n", "f, line 4: ...or to 0")
	expect(t, auto, customers+"Generated on 2026-03-04,,\n", "f, line 4: ...data or a footer")
	expect(t, auto, "kind,sku,qty\nD,A1,7\nD,B2,8\nT,2,15\n", "f, line 4: ...data or a footer")
	expect(t, 0, customers+"Total,Paris,15.00\n", "[] 3 []")
	expect(t, 4, statement, "f ends before the 4 rows that Footer counts...")
	expect(t, auto, statement+"2026-03-05,7\nTotal,,354.30\n", "f, line 6: ...of which 1 could not be read")
}

func TestTheEndOfALargeFile(t *testing.T) {
	// Around this many rows, the footer lies across two blocks.
	for rows := 128<<10/12 - 3; rows < 128<<10/12+3; rows++ {
		for _, rows := range []int{rows, 3 * rows} {
			text := "item,amount\n" + strings.Repeat("widget,0.10\n", rows)
			total := fmt.Sprintf("%d.%d0", rows/10, rows%10)
			text += "Subtotal," + total + "\n" + strings.Repeat("\n", rows%2*300_000) + "Total," + total + "\n"
			want := fmt.Sprintf(`[] %d [["Subtotal" %q] ["Total" %[2]q]]`, rows, total)
			expect(t, auto, text, want)
			expect(t, 2, text, want)
			expect(t, auto, strings.Replace(text, "0.10", "0.11", 1), "...add up to")
		}
	}
	text := "n,amount\n" + strings.Repeat("1,2\n", 200_000) + "Total,400000\n"
	if got := decodetest.Read(t, csv.Auto(), formats.Settings{InferTypes: true}, decodetest.Stream("f", text)); len(got.Rows) != 200_000 || got.Rows[0] != `{"n":1,"amount":2}` {
		t.Errorf("the total counts for the types: %.80s", got)
	}
}

func TestTitles(t *testing.T) {
	for text, want := range map[string]string{
		"Account:;0001\nPeriod:;April\n\nDate;Value date;Text;Amount\n":                      `[["Account:" "0001"] ["Period:" "April"]] 0 []`,
		"Konto:;1;;\nVon:;a;;\nBis:;b;;\nTag;Text;Soll;Haben\n1.3.;x;1;\n":                   `[["Konto:" "1"] ["Von:" "a"] ["Bis:" "b"]] 1 []`,
		"Bank;Acme\nAccount;0001\nPeriod;April\n\nDate;Text;Amount\n":                        `[["Bank" "Acme"] ["Account" "0001"] ["Period" "April"]] 0 []`,
		"Statement\nAccount:,0001\nDate,Amount\n2026-03-02,5\n":                              `[["Statement"] ["Account:" "0001"]] 1 []`,
		"From:;1.3.;To:;31.3.\n\nDate;Text;Amount\n2.3.;Rent;9\n":                            `[["From:" "1.3." "To:" "31.3."]] 1 []`,
		"HDR|20260304|SALES\nid|sku|qty|price\n1|A1|2|3.50\n":                                `[["HDR" "20260304" "SALES"]] 1 []`,
		"Name:,Town:\nAda,Bath\n":                                                            `[] 1 []`,
		"Name:,Town,Role\nAda,Bath,cook\nBo,Rome,vet\n":                                      `[] 2 []`,
		"key,value\nhost,a\nNote:,b\nport,c\n":                                               `[] 3 []`,
		"Account:;0001\nPeriod:;April\n":                                                     "f, line 1: every line looks like a title...",
		"sku,qty\nA,1\nB,2\n\nDate,Text,Amount\n" + strings.Repeat("2026-03-02,Rent,9\n", 5): "f, line 1: one table starts in line 1 and another in line 5...",
	} {
		expect(t, auto, text, want)
	}
	format := csv.Auto()
	format.SkipRows = 3
	got := decodetest.Read(t, format, formats.Settings{}, decodetest.Stream("f", "\"a;b\"; 1;\n\n\"open;2\nx;y\n1;2\n"))
	if titles := fmt.Sprintf("%q", got.Schemas[0].PassedOver.Titles); titles != `[["a;b" "1"] ["\"open" "2"]]` {
		t.Errorf("the skipped lines are %s", titles)
	}
}

func TestARowOfUnitsIsNoData(t *testing.T) {
	expect(t, auto, "item,qty,price\n,-,$\nBolt,1,2\n", `[["" "-" "$"]] 1 []`)
	expect(t, auto, "time,depth\n[s],(fathoms)\n1,2\n", `[["[s]" "(fathoms)"]] 1 []`)
	expect(t, auto, "from,to\nEUR,USD\nGBP,CHF\n", "[] 2 []")
	expect(t, auto, "code,note\nA,\n0,\n", "[] 2 []")
	expect(t, 0, "item,price\n,$\nBolt,2\n", "[] 2 []")
	expect(t, auto, "size,qty\nM,-\nL,2\n", "[] 2 []")
}

func TestASecondTableIsRefused(t *testing.T) {
	first := "Account,Symbol,Shares\n" + strings.Repeat("A1,ABC,10\n", 60)
	for _, second := range []string{
		"\nDay,Kind,Amount\n2026-03-02,Buy,5\n",
		"\nTrades\nDay,Kind,Amount\n2026-03-02,Buy,5\n",
		",,\nTrades,,\nDay,Kind,Amount\n2026-03-02,Buy,5\n",
		"\nAccount,Day,Kind,Amount\nA1,2026-03-02,Buy,5\n",
		"\nAccount,Cash\nA1,5\n",
		"Account,Symbol,Price\nA1,ABC,5\n",
	} {
		expect(t, auto, first+second, "...header of a second table")
		expect(t, 1, first+second, "...header of a second table")
		expect(t, formats.Footer(len(strings.Fields(strings.ReplaceAll(second, ",,", "")))), first+second, "[] 60 [[...")
	}
	expect(t, auto, "name,town\n"+strings.Repeat("Ada,Bath\n", 60)+"\nitem,qty\nBolt,4\n", "f, line 63: ...second table")
	expect(t, 0, first+"\nA2,none yet,pending\nA1,ABC,1\n", "[] 62 []")
	expect(t, auto, "name,town\nAda,Bath\n\nBo,Rome\n\nCy,Oslo\n", "[] 3 []")
}

func TestARecurringHeaderIsFollowed(t *testing.T) {
	decodetest.Expect(t, csv.Auto(), formats.Settings{AddRowNumber: true}, "id,debit,credit\n1,10,0\nCREDIT,Id,debit\n30,2,0\n\nid,debit,credit\n3,5,0\n",
		`{"id":"1","debit":"10","credit":"0","_row":1} {"id":"2","debit":"0","credit":"30","_row":2} {"id":"3","debit":"5","credit":"0","_row":3}`)
	expect(t, auto, "land,2025\nx,1\nland,2025\ny,2\n", "[] 2 []")
	expect(t, auto, ",a,b\nx,1,2\n,a,b\ny,3,4\nTotal,4,6\n", `[] 2 [["Total" "4" "6"]]`)
}

func TestPaddingIsIgnoredOnlyAtTheEnd(t *testing.T) {
	for _, padding := range []string{"\x00", "\x1a\r\n", "\x1a\x1a\x00\n\x00", strings.Repeat("\x00", 1<<20)} {
		expect(t, auto, statement+padding, "[] 3 []")
		decodetest.Expect(t, csv.Auto(), formats.Settings{}, "a,b\n1,2"+padding, `{"a":"1","b":"2"}`)
	}
	inside := decodetest.Read(t, csv.Auto(), formats.Settings{}, decodetest.Stream("f", "a,b\n1,"+strings.Repeat("\x00", 300_000)+"x\n"))
	if len(inside.Rows) != 1 || strings.Count(inside.Rows[0], `\u0000`) != 300_000 {
		t.Errorf("got %.80s", inside)
	}
	expect(t, auto, strings.Repeat("\x00", 4096), "...zero bytes")
}

func TestNullsAndCurrencies(t *testing.T) {
	typed := formats.Settings{Columns: []formats.Column{{Name: "n", Type: formats.ColumnType(pins.Decimal)}}}
	decodetest.Expect(t, csv.Auto(), typed, "n,s\nNULL,NULL\n\\N,\\N\n", `{"n":null,"s":"NULL"} {"n":null,"s":"\\N"}`)
	decodetest.Expect(t, csv.Auto(), typed, "n,s\n$1,a\n2,b\n€3,c\n", `error: f, line 4: "€3" in n is not in $ like the others...`)
	inferred := formats.Settings{InferTypes: true, NullValues: []string{"N/A"}}
	decodetest.Expect(t, csv.Auto(), inferred, "n,s\n1,NULL\nNULL,x\n N/A,N/A\n", `{"n":1,"s":"NULL"} {"n":null,"s":"x"} {"n":null,"s":null}`)
}

// FuzzTable wants no panic, and every line accounted for: as a row, a rejection, a title, the header or the footer.
func FuzzTable(f *testing.F) {
	for _, seed := range []string{"1,2\nTotal,2\n", "b,a\n1,2\n\nx,y,z\n", "Account:,1\n\n---\n,$3\n", "1,1e9\nSum:,(1.000,5 €)\n"} {
		f.Add(seed, int8(-1))
	}
	f.Fuzz(func(t *testing.T, text string, footer int8) {
		format := csv.Auto()
		format.Footer, format.IgnoreMissingFields = formats.Footer(max(footer%4, -1)), footer%8 == -2
		decodetest.Read(t, format, formats.Settings{InferTypes: true}, decodetest.Stream("f", text))

		format.Delimiter, format.IgnoreQuotes, format.SkipRows = ",", true, 0
		got := decodetest.Read(t, format, formats.Settings{}, decodetest.Stream("f", "first,second\n"+text))
		if got.Err != nil || strings.ContainsAny(text, "\x00\x1a") || strings.Contains(strings.ToLower(text), "first") {
			return
		}
		lines := 0
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
			if strings.TrimSpace(strings.ReplaceAll(line, ",", " ")) != "" {
				lines++
			}
		}
		around := got.Schemas[0].PassedOver
		if found := len(around.Titles) + len(got.Rows) + len(got.Rejected) + len(around.Footer); found != lines {
			t.Fatalf("%d lines gave %d: %s", lines, found, got)
		}
	})
}

func TestSummariesNeverPassForData(t *testing.T) {
	const items = "item,amount\na,10\nb,20\n"
	for text, want := range map[string]string{
		statement + "2026-03-04,Closing balance,1347.30\n":                         "f, line 5: ...set Footer to 1 ",
		statement + "Kontostand,2026-03-04,1347.30\n":                              "f, line 5: ...set Footer to 1 ",
		statement + "\n2026-03-01,Anfangssaldo,1.00\n2026-03-04,Endsaldo,348.3\n":  "f, line 6: ...set Footer to 2 ",
		items + "Total,30\nAverage,15\n":                                           "f, line 5: ...set Footer to 2 ",
		items + "Subtotal,30\nVAT 20%,6\nTotal,36\n":                               "f, line 5: ...set Footer to 3 ",
		items + "Total for March 2026,31\n":                                        "f, line 4: ...add up to 30",
		items + "Total Energies,30\n":                                              "f, line 4: ...data or a footer",
		items + "Total expenses,30\n":                                              `[] 2 [["Total expenses" "30"]]`,
		items + "Max,15\n":                                                         "[] 3 []",
		statement + "Total North,,347.30\n":                                        `[] 3 [["Total North" "" "347.30"]]`,
		"Date,Text,Amount\nNo transactions in this period,,\n":                     "f, line 2: ...set Footer to 1 ",
		"name,town,role\nAda Byron,,\n":                                            "[] 1 []",
		"account,kind\n" + strings.Repeat("17,Closing balance\n", 12):              "[] 12 []",
		"account,kind\n" + strings.Repeat("17,Closing balance\n", 3):               "[] 3 []",
		"part,qty\nA,1\n\nDate,Text,Amount\n2026-03-02,Rent,9\n2026-03-03,Fee,1\n": "f, line 1: one table starts in line 1...",
		"id,name\n--,----\n1,a\n":                                                  `[["--" "----"]] 1 []`,
	} {
		expect(t, auto, text, want)
	}
}

func TestTitlesAndTotalsBetweenJoinedTablesAreRefused(t *testing.T) {
	for _, between := range []string{"Account:,0002,", "Total,,347.30", "Sales report,,"} {
		text := statement + between + "\n" + statement
		expect(t, auto, text, "f, line 5: ...the header recurs below it...set Footer to 0")
		expect(t, 0, text, "[] 7 []")
	}
	expect(t, auto, statement+"2026-03-05,,1.00\n"+statement, "[] 7 []")
}
