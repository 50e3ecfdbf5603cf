/* Reading a module of PTX. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "ptx/machine.h"
#include "stand_in/stand_in.h"

enum { TOKEN_BYTES = 256, DYNAMIC_SHARED_ALIGNMENT = 1024 };

static const uint64_t NEVER_WRITTEN = 0xdeadbeefdeadbeef;

static const char *const special_names[SPECIAL_REGISTERS] = {
    "(true)",       "%tid.x",   "%tid.y",   "%tid.z",   "%ntid.x",   "%ntid.y",
    "%ntid.z",      "%ctaid.x", "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y",
    "%nctaid.z",    "%smid",    "%nsmid",   "%warpid",  "%laneid",   "%gridid",
    "%globaltimer", "%clock64", "%clock",   "%clock_hi"};

/* A symbol's number is its register's. */
struct symbol {
    char name[TOKEN_BYTES];
    bool defined;
    bool is_dynamic_shared; /* its value is then the kernel's to give */
    uint64_t value;
};

struct parser {
    const char *rest;
    char token[TOKEN_BYTES];
    struct table variables; /* the module's */
    struct table symbols;   /* the kernel's */
    size_t shared_bytes;    /* of the module's variables, which every kernel then has */
    struct ptx_kernel *kernel;
    struct ptx_module *module;
};

static bool in_word(char letter)
{
    return letter && (isalnum(letter) || strchr("_$%.-", letter));
}

static void advance(struct parser *parser)
{
    const char *start = parser->rest + strspn(parser->rest, " \t\r\n");
    while (strncmp(start, "//", 2) == 0) {
        start += strcspn(start, "\n");
        start += strspn(start, " \t\r\n");
    }

    parser->rest = start + (*start != '\0');
    while (in_word(*start) && (in_word(*parser->rest) || strncmp(parser->rest, "::", 2) == 0))
        parser->rest += *parser->rest == ':' ? 2 : 1;

    /* A template's variable may have a name of any length, which only has to stay distinct. */
    size_t length = (size_t)(parser->rest - start);
    memset(parser->token, 0, TOKEN_BYTES);
    if (length < TOKEN_BYTES)
        memcpy(parser->token, start, length);
    else
        snprintf(parser->token, TOKEN_BYTES, "_%zx", (size_t)hash_bytes(start, length));
}

static bool take(struct parser *parser, const char *token)
{
    bool found = strcmp(parser->token, token) == 0;
    if (found)
        advance(parser);
    return found;
}

static void expect(struct parser *parser, const char *token)
{
    if (!take(parser, token))
        stand_in_fault("unknown PTX: \"%s\" where \"%s\" was expected", parser->token, token);
}

/* Passes over a directive that only a debugger reads, if one is next. */
static bool skip_debug_directive(struct parser *parser)
{
    if (take(parser, ".section")) {
        while (parser->token[0] && !take(parser, "}"))
            advance(parser);
        return true;
    }
    if (strcmp(parser->token, ".loc") != 0 && strcmp(parser->token, ".file") != 0)
        return false;

    parser->rest += strcspn(parser->rest, "\n");
    advance(parser);
    return true;
}

static uint64_t number_of(const char *token)
{
    bool float_bits = token[0] == '0' && token[1] && strchr("fFdD", token[1]);
    char *end;
    uint64_t value = strtoull(token + (float_bits ? 2 : 0), &end, float_bits ? 16 : 0);
    if (end == token || end[*end == 'U'])
        stand_in_fault("unknown PTX: \"%s\" where a number was expected", token);
    return value;
}

static uint64_t take_number(struct parser *parser)
{
    uint64_t value = number_of(parser->token);
    advance(parser);
    return value;
}

static uint32_t intern(struct table *table, const char *name)
{
    char key[TOKEN_BYTES] = "";
    snprintf(key, sizeof key, "%s", name);
    uint32_t number = table_intern(table, key, sizeof key, sizeof(struct symbol));
    REQUIRE(number != NONE);
    return number;
}

static void define(struct table *table, const char *name, uint64_t value)
{
    struct symbol *symbol = table_row(table, intern(table, name));
    symbol->defined = true;
    symbol->value = value;
}

/* The names in an inner scope, as of inline assembly, are its own temporaries, so all scopes can
 * share one table. */
static void parse_registers(struct parser *parser)
{
    do {
        advance(parser); /* past the type, or the comma */
        char name[TOKEN_BYTES];
        memcpy(name, parser->token, sizeof name);
        advance(parser);

        if (!take(parser, "<")) {
            define(&parser->symbols, name, NEVER_WRITTEN);
            continue;
        }
        for (uint64_t index = take_number(parser); index-- > 0;) {
            char numbered[TOKEN_BYTES];
            snprintf(numbered, sizeof numbered, "%s%zu", name, (size_t)index);
            define(&parser->symbols, numbered, NEVER_WRITTEN);
        }
        expect(parser, ">");
    } while (strcmp(parser->token, ",") == 0);
    expect(parser, ";");
}

struct variable {
    char name[TOKEN_BYTES];
    size_t alignment;
    size_t item_bytes;
    size_t size;
};

static struct variable parse_variable(struct parser *parser)
{
    struct variable variable = {0};
    while (parser->token[0] == '.') {
        if (take(parser, ".align")) {
            variable.alignment = take_number(parser);
        } else if (!take(parser, ".ptr") && !take(parser, ".global")) {
            variable.item_bytes = number_of(parser->token + 2) / 8;
            advance(parser);
        }
    }
    memcpy(variable.name, parser->token, sizeof variable.name);
    advance(parser);

    REQUIRE(variable.item_bytes > 0);
    variable.alignment = MAX(variable.alignment, variable.item_bytes);
    variable.size = variable.item_bytes;
    if (take(parser, "[")) {
        variable.size *= parser->token[0] == ']' ? 0 : take_number(parser);
        expect(parser, "]");
    }
    return variable;
}

static size_t aligned(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

/* Places a variable after the `*used` bytes of its space, and returns its size. */
static size_t parse_placed(struct parser *parser, struct table *table, enum space space,
                           size_t *used)
{
    struct variable variable = parse_variable(parser);
    size_t offset = aligned(*used, variable.alignment);
    define(table, variable.name, ((uint64_t)space << SPACE_SHIFT) + offset);
    *used = offset + variable.size;
    return variable.size;
}

static void parse_dynamic_shared(struct parser *parser)
{
    expect(parser, ".shared");
    struct variable variable = parse_variable(parser);
    struct symbol *symbol =
        table_row(&parser->variables, intern(&parser->variables, variable.name));
    symbol->defined = symbol->is_dynamic_shared = true;
    expect(parser, ";");
}

static void parse_global(struct parser *parser)
{
    struct variable variable = parse_variable(parser);
    const struct allocation *memory = stand_in_allocate(variable.size, stand_in_device);
    memset(memory->bytes, 0, variable.size);
    define(&parser->variables, variable.name, memory->address);
    *vector_push(&parser->module->variables, struct ptx_variable) =
        (struct ptx_variable){strdup(variable.name), memory->address, variable.size};

    if (take(parser, "=")) {
        expect(parser, "{");
        for (size_t offset = 0; !take(parser, "}"); offset += variable.item_bytes) {
            uint64_t value = take_number(parser);
            REQUIRE(offset < variable.size);
            memcpy(memory->bytes + offset, &value, variable.item_bytes);
            take(parser, ",");
        }
    }
    expect(parser, ";");
}

static uint32_t parse_operand(struct parser *parser)
{
    if (isdigit(parser->token[0]) || parser->token[0] == '-')
        define(&parser->symbols, parser->token, number_of(parser->token));

    uint32_t number = intern(&parser->symbols, parser->token);
    advance(parser);
    return number;
}

static void parse_operands(struct parser *parser, struct instruction *instruction)
{
    while (!take(parser, ";")) {
        if (take(parser, "{"))
            instruction->vector_at = (int8_t)instruction->operand_count;
        take(parser, "[");

        if (instruction->operand_count == MAX_OPERANDS)
            stand_in_fault("unknown PTX instruction: %s", instruction->opcode);
        instruction->operands[instruction->operand_count++] = parse_operand(parser);

        if (take(parser, "+"))
            instruction->offset = (int64_t)take_number(parser);
        take(parser, "]");
        take(parser, "}");
        take(parser, "|");
        take(parser, ",");
    }
}

struct label {
    uint32_t symbol;
    uint64_t place;
};

static void parse_branch_targets(struct parser *parser)
{
    do {
        struct instruction never = {.opcode = "bra",
                                    .guard = REGISTER_TRUE,
                                    .guard_negated = true,
                                    .vector_at = -1,
                                    .operand_count = 1,
                                    .operands = {parse_operand(parser)}};
        instruction_decode(&never);
        *vector_push(&parser->kernel->code, struct instruction) = never;
    } while (take(parser, ","));
}

/* Each copy of some inline assembly has the same labels, so they get new names at its end. */
static void bind_label(struct parser *parser, struct label label, size_t scope_start)
{
    char name[TOKEN_BYTES];
    snprintf(name, sizeof name, "(label %zu)", (size_t)label.place);
    define(&parser->symbols, name, label.place);
    uint32_t renamed = intern(&parser->symbols, name);
    ((struct symbol *)table_row(&parser->symbols, label.symbol))->defined = true;

    struct instruction *code = parser->kernel->code.items;
    for (size_t at = scope_start; at < parser->kernel->code.count; at++)
        for (size_t i = 0; i < code[at].operand_count; i++)
            if (code[at].operands[i] == label.symbol)
                code[at].operands[i] = renamed;
}

static void parse_instruction_or_label(struct parser *parser, struct vector *labels)
{
    struct instruction instruction = {.guard = REGISTER_TRUE, .vector_at = -1};
    if (take(parser, "@")) {
        instruction.guard_negated = take(parser, "!");
        instruction.guard = parse_operand(parser);
    }

    const struct symbol *word =
        table_row(&parser->variables, intern(&parser->variables, parser->token));
    advance(parser);
    if (take(parser, ":")) {
        *vector_push(labels, struct label) =
            (struct label){intern(&parser->symbols, word->name), parser->kernel->code.count};
        return;
    }

    instruction.opcode = word->name;
    parse_operands(parser, &instruction);
    instruction_decode(&instruction);
    *vector_push(&parser->kernel->code, struct instruction) = instruction;
}

/* Reads up to the brace that ends a scope. */
static void parse_scope(struct parser *parser)
{
    struct ptx_kernel *kernel = parser->kernel;
    size_t start = kernel->code.count;
    struct vector labels = {0};

    while (!take(parser, "}")) {
        if (take(parser, "{")) {
            parse_scope(parser);
        } else if (take(parser, ".branchtargets")) {
            parse_branch_targets(parser);
        } else if (take(parser, ".reg")) {
            parse_registers(parser);
        } else if (take(parser, ".shared")) {
            parse_placed(parser, &parser->symbols, SPACE_SHARED, &kernel->shared_bytes);
        } else if (take(parser, ".local")) {
            parse_placed(parser, &parser->symbols, SPACE_LOCAL, &kernel->local_bytes);
        } else if (take(parser, ".pragma")) {
            expect(parser, "\"");
            if (take(parser, "used_bytes_mask")) /* the next load may fetch less */
                take_number(parser);
            else
                expect(parser, "nounroll");
            expect(parser, "\"");
        } else if (!take(parser, ";") && !skip_debug_directive(parser)) {
            parse_instruction_or_label(parser, &labels);
        }
    }

    for (size_t i = 0; i < labels.count; i++)
        bind_label(parser, ((struct label *)labels.items)[i], start);
    vector_free(&labels);
}

/* Reads the directives between a kernel's parameters and its body. Only one can fail a launch. */
static void parse_launch_bounds(struct parser *parser)
{
    while (!take(parser, "{")) {
        bool is_required = take(parser, ".reqntid");
        if (!is_required && !take(parser, ".maxntid") && !take(parser, ".maxnreg"))
            expect(parser, ".minnctapersm");

        uint64_t product = take_number(parser);
        while (take(parser, ","))
            product *= take_number(parser);
        if (is_required)
            parser->kernel->required_threads = product;
    }
}

static void parse_kernel(struct parser *parser)
{
    struct ptx_kernel *kernel = calloc(1, sizeof *kernel);
    REQUIRE(kernel);
    *kernel = (struct ptx_kernel){.name = strdup(parser->token),
                                  .shared_bytes = parser->shared_bytes,
                                  .module = parser->module,
                                  .next = parser->kernel};
    parser->kernel = kernel;
    advance(parser);

    for (size_t i = 0; i < SPECIAL_REGISTERS; i++)
        define(&parser->symbols, special_names[i], i == REGISTER_TRUE);
    define(&parser->symbols, "_", NEVER_WRITTEN);

    expect(parser, "(");
    for (; take(parser, ".param"); take(parser, ",")) {
        size_t size = parse_placed(parser, &parser->symbols, SPACE_PARAM, &kernel->parameter_bytes);
        REQUIRE(kernel->parameter_count < PTX_MAX_PARAMETERS &&
                kernel->parameter_bytes <= PTX_PARAMETER_BYTES);
        kernel->parameters[kernel->parameter_count].offset = kernel->parameter_bytes - size;
        kernel->parameters[kernel->parameter_count++].size = size;
    }
    expect(parser, ")");
    parse_launch_bounds(parser);
    parse_scope(parser);

    for (uint32_t number = 0; number < table_count(&parser->symbols); number++) {
        const struct symbol *symbol = table_row(&parser->symbols, number);
        if (!symbol->defined)
            symbol = table_row(&parser->variables, intern(&parser->variables, symbol->name));
        if (!symbol->defined)
            stand_in_fault("unknown PTX operand: %s", symbol->name);

        uint64_t value = symbol->value;
        if (symbol->is_dynamic_shared) {
            kernel->shared_bytes = aligned(kernel->shared_bytes, DYNAMIC_SHARED_ALIGNMENT);
            value = ((uint64_t)SPACE_SHARED << SPACE_SHIFT) + kernel->shared_bytes;
        }
        *vector_push(&kernel->registers, uint64_t) = value;
    }
    table_free(&parser->symbols);
}

/* The table of variables is never freed: instructions point into it for their opcodes. */
struct ptx_kernel *ptx_parse(const char *text)
{
    struct parser parser = {.rest = text, .module = calloc(1, sizeof *parser.module)};
    REQUIRE(parser.module);
    advance(&parser);

    while (parser.token[0]) {
        take(&parser, ".visible");
        take(&parser, ".weak");
        if (take(&parser, ".version") || take(&parser, ".target") ||
            take(&parser, ".address_size")) {
            advance(&parser);
        } else if (take(&parser, ".global") || take(&parser, ".const")) {
            parse_global(&parser);
        } else if (take(&parser, ".shared")) {
            parse_placed(&parser, &parser.variables, SPACE_SHARED, &parser.shared_bytes);
            expect(&parser, ";");
        } else if (take(&parser, ".extern")) {
            parse_dynamic_shared(&parser);
        } else if (!skip_debug_directive(&parser)) {
            expect(&parser, ".entry");
            parse_kernel(&parser);
        }
    }
    REQUIRE(parser.kernel && parser.kernel->module == parser.module);
    parser.module->kernels = parser.kernel;
    return parser.kernel;
}
