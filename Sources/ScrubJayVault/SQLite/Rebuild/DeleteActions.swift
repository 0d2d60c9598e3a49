internal import CScrubJaySQLite
import ScrubJayFiles
import ScrubJayFormats

/// Carries out a schema's `ON DELETE` actions for the rows that are deleted from now on.
///
/// SQLite's own enforcement would also refuse statements, give up all actions over one unsound key, and take `DROP
/// TABLE` and `REPLACE` for deletions. So temporary triggers note the deleted keys, and the actions follow afterwards.
struct DeleteActions {
    /// The columns that a foreign key refers to.
    private struct ParentKey: Hashable {
        let table: String
        let columns: [String]
    }

    private struct Reference {
        let table: String
        let columns: [String]
        let parent: ParentKey
        let action: String
    }

    private let connection: SQLiteConnection
    /// The temporary table that collects each key's deleted values.
    private var logs: [ParentKey: String] = [:]

    init(watching connection: SQLiteConnection) throws {
        self.connection = connection
        for key in try references().map(\.parent) where logs[key] == nil {
            let log = "scrubjay_deleted_\(logs.count)"
            guard let columns = definitions(of: key) else { continue }
            try connection.execute(
                """
                CREATE TEMP TABLE \(log)(\(columns));
                CREATE TEMP TRIGGER \(log)_trigger AFTER DELETE ON main.\(key.table.sqlName)
                BEGIN INSERT INTO \(log) VALUES (\(Self.list(key.columns, prefix: "old."))); END
                """)
            logs[key] = log
        }
    }

    /// Throws if rows that should go with a deleted one cannot be deleted.
    func carryOut() throws {
        let references = Dictionary(grouping: try references(), by: \.parent)
        var isDone = false
        while !isDone {
            isDone = true
            for (key, log) in logs {
                guard case .integer(let last) = try connection.query("SELECT max(rowid) FROM \(log)").first?.first
                else { continue }
                isDone = false
                for reference in references[key] ?? [] { try apply(reference, log: log) }
                // What the actions have deleted in their turn stays for the next round.
                try connection.execute("DELETE FROM \(log) WHERE rowid <= ?", [.integer(last)])
            }
        }
    }

    private func apply(_ reference: Reference, log: String) throws {
        let table = reference.table.sqlName
        let parent = reference.parent
        // A key that has been inserted again keeps its rows.
        let present = "EXCEPT SELECT \(Self.list(parent.columns)) FROM main.\(parent.table.sqlName)"
        let gone = "SELECT * FROM \(log) \(definitions(of: parent) == nil ? "" : present)"
        let values = zip(reference.columns, parent.columns).map { child, column in
            "\(child.sqlName) COLLATE \(metadata(of: column, in: parent.table)?.collation.sqlName ?? "BINARY")"
        }
        let condition = "WHERE (\(values.joined(separator: ", "))) IN (\(gone))"
        do {
            guard reference.action == "CASCADE" else {
                return try connection.execute(
                    "UPDATE OR IGNORE main.\(table) SET \(settings(of: reference)) \(condition)")
            }
            try connection.execute("DELETE FROM main.\(table) \(condition)")
        } catch let error as ScrubJayError where error.code == .sql {
            throw error.followed(
                by: ", in carrying out ON DELETE \(reference.action) for \(reference.table.printable)",
                hint:
                    "drop the trigger in the rule's SQL, or begin it with PRAGMA foreign_keys = OFF to keep those rows")
        }
    }

    private func settings(of reference: Reference) throws -> String {
        try reference.columns.map { column in
            let fallback = try connection.query(
                "SELECT dflt_value FROM pragma_table_info(?) WHERE name = ? AND dflt_value NOT NULL",
                [reference.table, column].map { .text(Array($0.utf8)) })
            return
                "\(column.sqlName) = \((reference.action == "SET DEFAULT" ? fallback.first?[0].string : nil) ?? "NULL")"
        }.joined(separator: ", ")
    }

    private func references() throws -> [Reference] {
        let rows = try connection.query(
            """
            SELECT m.name, k.id, k."from", lower(k."table"), k.on_delete,
                lower(coalesce(k."to", (SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1), ''))
            FROM main.sqlite_master AS m, pragma_foreign_key_list(m.name) AS k
            WHERE m.type = 'table' AND m.rootpage > 0 AND k.on_delete IN ('CASCADE', 'SET NULL', 'SET DEFAULT')
            ORDER BY m.rowid, k.id, k.seq
            """)
        return Dictionary(grouping: rows) { "\($0[1]) \($0[0].string)" }.sorted { $0.key < $1.key }.map { _, columns in
            Reference(
                table: columns[0][0].string, columns: columns.map(\.[2].string),
                parent: ParentKey(table: columns[0][3].string, columns: columns.map(\.[5].string)),
                action: columns[0][4].string)
        }
    }

    /// Columns that compare as the key's do. Nil if the key does not exist.
    private func definitions(of key: ParentKey) -> String? {
        let columns = key.columns.enumerated().compactMap { index, name in
            metadata(of: name, in: key.table).map { "k\(index) \($0.type.sqlName) COLLATE \($0.collation.sqlName)" }
        }
        return columns.count == key.columns.count ? columns.joined(separator: ", ") : nil
    }

    private func metadata(of column: String, in table: String) -> (type: String, collation: String)? {
        var type: UnsafePointer<CChar>?
        var collation: UnsafePointer<CChar>?
        let code = sqlite3_table_column_metadata(
            connection.handle, "main", table, column, &type, &collation, nil, nil, nil)
        guard code == SQLITE_OK, let collation else { return nil }
        return (type.map(String.init(cString:)) ?? "BLOB", String(cString: collation))
    }

    private static func list(_ columns: [String], prefix: String = "") -> String {
        columns.map { prefix + $0.sqlName }.joined(separator: ", ")
    }
}
