import CYAML
import Glibc
import MartletSystem

/// A YAML file of `name: value` lines, in which a value is a scalar or a list of them.
enum SettingsFile {
    struct Line {
        var key: String
        /// None for a key without a value. Numbers stay as they were written.
        var values: [String]
        var number: Int
    }

    static func read(_ path: String) throws(UsageError) -> [Line] {
        guard let file = fopen(path, "rb") else { throw UsageError(SystemError("read \(path)").description) }
        defer { fclose(file) }
        let parser = UnsafeMutablePointer<yaml_parser_t>.allocate(capacity: 1)
        yaml_parser_initialize(parser)
        defer {
            yaml_parser_delete(parser)
            parser.deallocate()
        }
        yaml_parser_set_input_file(parser, file)

        var all: [Line] = []
        var document = yaml_document_t()
        while yaml_parser_load(parser, &document) == 1 {
            defer { yaml_document_delete(&document) }
            guard let root = yaml_document_get_root_node(&document)?.pointee else { return all }
            all += try lines(in: root, of: &document, path: path)
        }
        let problem = parser.pointee.problem.map { String(cString: $0) } ?? "out of memory"
        guard parser.pointee.error != YAML_READER_ERROR else {
            throw UsageError("Cannot read \(path) as UTF-8 text: \(problem)")
        }
        throw UsageError("\(path), line \(parser.pointee.problem_mark.line + 1): not valid YAML: \(problem)")
    }

    private static func lines(
        in root: yaml_node_t, of document: inout yaml_document_t, path: String
    ) throws(UsageError) -> [Line] {
        func node(_ index: Int32) -> yaml_node_t { yaml_document_get_node(&document, index).pointee }
        func misfit(_ node: yaml_node_t) -> UsageError {
            UsageError(
                "\(path), line \(node.start_mark.line + 1): expected `name: value`, or a list of values")
        }
        if root.isNull { return [] }
        guard root.type == YAML_MAPPING_NODE else { throw misfit(root) }

        var lines: [Line] = []
        let pairs = root.data.mapping.pairs
        for pair in UnsafeBufferPointer(start: pairs.start, count: pairs.top - pairs.start) {
            let (key, value) = (node(pair.key), node(pair.value))
            guard let name = key.text else { throw misfit(key) }
            var items = [value]
            if value.type == YAML_SEQUENCE_NODE {
                let list = value.data.sequence.items
                items = UnsafeBufferPointer(start: list.start, count: list.top - list.start).map(node)
            }
            if let nested = items.first(where: { $0.text == nil }) { throw misfit(nested) }
            let values = items.filter { !$0.isNull }.compactMap(\.text)
            lines.append(Line(key: name, values: values, number: key.start_mark.line + 1))
        }
        return lines
    }
}

extension yaml_node_t {
    fileprivate var text: String? {
        guard type == YAML_SCALAR_NODE else { return nil }
        return String(
            decoding: UnsafeBufferPointer(start: data.scalar.value, count: data.scalar.length), as: UTF8.self)
    }

    fileprivate var isNull: Bool {
        ["", "~", "null", "Null", "NULL"].contains(text) && data.scalar.style == YAML_PLAIN_SCALAR_STYLE
    }
}
