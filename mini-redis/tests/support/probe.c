/* A module that calls most kinds of the API's functions. With the argument `plain` it has no type of
 * data, and so can be unloaded. With `lacking` its OnLoad calls a function that mini-redis lacks. */

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void *Ctx, *Str, *Key, *Io;
typedef long long Int;
typedef int Command(Ctx, Str *, int);
typedef struct { uint64_t id, version; } Event;

#define API(F) \
    F(int, AbortBlock, void *) F(int, AddACLCategory, Ctx, const char *) F(void *, Alloc, size_t) \
    F(int, AddPostNotificationJob, Ctx, void *, void *, void *) F(void, AutoMemory, Ctx) \
    F(void *, BlockClient, Ctx, Command *, Command *, void *, Int) \
    F(void *, BlockClientOnKeys, Ctx, Command *, Command *, void *, Int, Str *, int, void *) \
    F(void *, Call, Ctx, const char *, const char *, ...) F(Int, CallReplyInteger, void *) \
    F(int, CreateCommand, Ctx, const char *, Command *, const char *, int, int, int) \
    F(void *, CreateDataType, Ctx, const char *, int, void *) F(void *, CreateDict, Ctx) \
    F(Str, CreateStringPrintf, Ctx, const char *, ...) \
    F(int, CreateSubcommand, void *, const char *, Command *, const char *, int, int, int) \
    F(uint64_t, CreateTimer, Ctx, Int, void *, void *) F(int, DeleteKey, Key) \
    F(void, DigestAddStringBuffer, void *, const char *, size_t) F(void, DigestEndSequence, void *) \
    F(int, EventLoopAdd, int, int, void *, void *) F(int, EventLoopAddOneShot, void *, void *) \
    F(int, EventLoopDel, int, int) F(void, Free, void *) F(void, FreeCallReply, void *) \
    F(void, FreeString, Ctx, Str) F(void, FreeThreadSafeContext, Ctx) \
    F(void *, GetBlockedClientPrivateData, Ctx) F(void *, GetCommand, Ctx, const char *) \
    F(Ctx, GetThreadSafeContext, void *) F(int, HashGet, Key, int, ...) F(int, HashSet, Key, int, ...) \
    F(Str, HoldString, Ctx, Str) F(int, InfoAddFieldLongLong, void *, const char *, Int) \
    F(int, InfoAddSection, void *, const char *) F(int, IsIOError, Io) F(int, IsKeysPositionRequest, Ctx) \
    F(int, IsModuleNameBusy, const char *) F(void, KeyAtPos, Ctx, int) F(int, KeyType, Key) \
    F(int, LoadConfigs, Ctx) F(Int, LoadSigned, Io) F(char *, LoadStringBuffer, Io, size_t *) \
    F(void *, ModuleTypeGetType, Key) F(void *, ModuleTypeGetValue, Key) \
    F(int, ModuleTypeSetValue, Key, void *, void *) F(int, NotifyKeyspaceEvent, Ctx, int, const char *, Str) \
    F(Key, OpenKey, Ctx, Str, int) F(int, RegisterInfoFunc, Ctx, void *) \
    F(int, RegisterNumericConfig, Ctx, const char *, Int, unsigned, Int, Int, void *, void *, void *, void *) \
    F(int, Replicate, Ctx, const char *, const char *, ...) F(int, ReplicateVerbatim, Ctx) \
    F(void, ReplySetArrayLength, Ctx, long) F(int, ReplyWithArray, Ctx, long) F(int, ReplyWithBool, Ctx, int) \
    F(int, ReplyWithCallReply, Ctx, void *) F(int, ReplyWithDouble, Ctx, double) \
    F(int, ReplyWithErrorFormat, Ctx, const char *, ...) F(int, ReplyWithLongLong, Ctx, Int) \
    F(int, ReplyWithMap, Ctx, long) F(int, ReplyWithNull, Ctx) F(int, ReplyWithSimpleString, Ctx, const char *) \
    F(int, ReplyWithString, Ctx, Str) F(int, ReplyWithStringBuffer, Ctx, const char *, size_t) \
    F(void, SaveSigned, Io, Int) F(void, SaveStringBuffer, Io, const char *, size_t) \
    F(int, SetCommandACLCategories, void *, const char *) F(void, SetModuleAttribs, Ctx, const char *, int, int) \
    F(void, SetModuleOptions, Ctx, int) F(void, SignalKeyAsReady, Ctx, Str) \
    F(int, StopTimer, Ctx, uint64_t, void **) F(const char *, StringPtrLen, Str, size_t *) \
    F(int, StringToLongLong, Str, Int *) F(int, SubscribeToKeyspaceEvents, Ctx, int, void *) \
    F(int, SubscribeToServerEvent, Ctx, Event, void *) F(void, ThreadSafeContextLock, Ctx) \
    F(void, ThreadSafeContextUnlock, Ctx) F(int, UnblockClient, void *, void *) F(int, WrongArity, Ctx) \
    F(void, SaveLongDouble, Io, long double) F(int, ZsetAdd, Key, double, Str, int *)

#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
API(DECLARE)

enum { READ = 1, WRITE = 2, GENERIC_EVENTS = 1 << 2, STRING_EVENTS = 1 << 3 };

/* What INFO shows. The mark is saved with each snapshot. */
static Int mark, level, sleeps, wakes, loads, freed_waits, piped, shots;

static const char *text(Str string) { return StringPtrLen(string, NULL); }

static Int number(Str string) {
    Int value = 0;
    StringToLongLong(string, &value);
    return value;
}

#define COMMAND(name) static int name(Ctx ctx, Str *argv, int argc)
#define ARITY(count) AutoMemory(ctx); if (argc != count) return WrongArity(ctx)

/* A type of data: some bytes. */

typedef struct { size_t len; char *bytes; } Blob;
static void *blob_type;

static Blob *new_blob(const char *bytes, size_t len) {
    Blob *blob = Alloc(sizeof(Blob));
    *blob = (Blob){len, memcpy(Alloc(len + 1), bytes, len)};
    return blob;
}

static void *load_blob(Io io, int version) {
    size_t len;
    char *bytes = LoadStringBuffer(io, &len);
    if (IsIOError(io)) return NULL;
    Blob *blob = version == 3 ? new_blob(bytes, len) : NULL;
    Free(bytes);
    return blob;
}

static void save_blob(Io io, Blob *blob) {
    SaveStringBuffer(io, blob->bytes, blob->len);
    if (blob->len == 11 && !memcmp(blob->bytes, "long-double", 11)) SaveLongDouble(io, 1);
}

static size_t measure_blob(Blob *blob) { return blob->len; }
static void digest_blob(void *digest, Blob *blob) { DigestAddStringBuffer(digest, blob->bytes, blob->len); DigestEndSequence(digest); }
static void free_blob(Blob *blob) { Free(blob->bytes); Free(blob); }
static size_t effort_of_blob(Str key, Blob *blob) { return blob->len; }
static void *copy_blob(Str from, Str to, Blob *blob) { return new_blob(blob->bytes, blob->len); }
static int load_mark(Io io, int version, int when) { mark = LoadSigned(io); return IsIOError(io); }
static void save_mark(Io io, int when) { SaveSigned(io, mark); }

static Blob *find_blob(Key key) { return ModuleTypeGetType(key) == blob_type ? ModuleTypeGetValue(key) : NULL; }

COMMAND(put) {
    ARITY(3);
    Key key = OpenKey(ctx, argv[1], READ | WRITE);
    if (KeyType(key) && !find_blob(key)) return ReplyWithErrorFormat(ctx, "WRONGTYPE %s is no blob", text(argv[1]));
    size_t len;
    const char *bytes = StringPtrLen(argv[2], &len);
    ModuleTypeSetValue(key, blob_type, new_blob(bytes, len));
    SignalKeyAsReady(ctx, argv[1]);
    NotifyKeyspaceEvent(ctx, GENERIC_EVENTS, "probe.put", argv[1]);
    ReplicateVerbatim(ctx);
    return ReplyWithSimpleString(ctx, "OK");
}

COMMAND(get) {
    ARITY(2);
    Blob *blob = find_blob(OpenKey(ctx, argv[1], READ));
    return blob ? ReplyWithStringBuffer(ctx, blob->bytes, blob->len) : ReplyWithNull(ctx);
}

COMMAND(set_mark) { ARITY(2); return ReplyWithLongLong(ctx, mark = number(argv[1])); }

/* Replies, calls and keys. */

COMMAND(shapes) {
    ARITY(1);
    ReplyWithArray(ctx, -1);
    ReplyWithMap(ctx, 1);
    ReplyWithString(ctx, CreateStringPrintf(ctx, "%s-%d", "key", 7));
    ReplyWithDouble(ctx, 1.5);
    ReplyWithBool(ctx, 1);
    ReplySetArrayLength(ctx, 2);
    return 0;
}

COMMAND(call) {
    AutoMemory(ctx);
    void *reply = Call(ctx, text(argv[1]), "!0v", argv + 2, (size_t)argc - 2);
    return reply ? ReplyWithCallReply(ctx, reply) : ReplyWithErrorFormat(ctx, "ERR errno %d", errno);
}

/* Swaps a hash's field for a new value. Its key is its last argument. */
COMMAND(swap) {
    if (IsKeysPositionRequest(ctx)) return KeyAtPos(ctx, argc - 1), 0;
    ARITY(4);
    Key key = OpenKey(ctx, argv[3], READ | WRITE);
    Str old = NULL;
    HashGet(key, 0, argv[1], &old, NULL);
    HashSet(key, 0, argv[1], argv[2], NULL);
    Replicate(ctx, "HSET", "sss", argv[3], argv[1], argv[2]);
    return old ? ReplyWithString(ctx, old) : ReplyWithNull(ctx);
}

COMMAND(lacking) {
    ARITY(2);
    ZsetAdd(OpenKey(ctx, argv[1], WRITE), 1, argv[1], NULL);
    return ReplyWithSimpleString(ctx, "OK");
}

COMMAND(ok) { return ReplyWithSimpleString(ctx, "OK"); }

/* Blocked clients, and threads. */

typedef struct { void *client; Str key; Int count; } Job;

static void *count_up(void *data) {
    Job *job = data;
    Ctx ctx = GetThreadSafeContext(job->client);
    for (Int left = job->count; left > 0; left--) {
        ThreadSafeContextLock(ctx);
        void *reply = Call(ctx, "INCR", "!s", job->key);
        job->count = CallReplyInteger(reply);
        FreeCallReply(reply);
        ThreadSafeContextUnlock(ctx);
    }
    FreeThreadSafeContext(ctx);
    UnblockClient(job->client, job);
    return NULL;
}

COMMAND(counted) { return ReplyWithLongLong(ctx, ((Job *)GetBlockedClientPrivateData(ctx))->count); }
static void free_job(Ctx ctx, Job *job) { FreeString(NULL, job->key); Free(job); freed_waits++; }

COMMAND(count) {
    ARITY(3);
    Job *job = Alloc(sizeof(Job));
    *job = (Job){BlockClient(ctx, counted, NULL, free_job, 0), HoldString(NULL, argv[1]), number(argv[2])};
    pthread_t thread;
    return pthread_create(&thread, NULL, count_up, job) ? AbortBlock(job->client) : pthread_detach(thread);
}

COMMAND(take_if_there) {
    AutoMemory(ctx);
    Key key = OpenKey(ctx, argv[1], READ | WRITE);
    Blob *blob = find_blob(key);
    if (!blob) return 1;
    ReplyWithStringBuffer(ctx, blob->bytes, blob->len);
    Replicate(ctx, "DEL", "s", argv[1]);
    return DeleteKey(key);
}

COMMAND(timed_out) { return ReplyWithSimpleString(ctx, "late"); }

COMMAND(take) {
    ARITY(3);
    if (take_if_there(ctx, argv, argc)) BlockClientOnKeys(ctx, take_if_there, timed_out, NULL, number(argv[2]), argv + 1, 1, NULL);
    return 0;
}

/* Timers, the loop, and events. */

static void count_in(Ctx ctx, const char *key) { FreeCallReply(Call(ctx, "HINCRBY", "!ccl", "{probe}", key, 1LL)); }
COMMAND(timer) { ARITY(2); return ReplyWithLongLong(ctx, CreateTimer(ctx, number(argv[1]), count_in, "timers")); }
COMMAND(stop) { ARITY(2); return ReplyWithLongLong(ctx, StopTimer(ctx, number(argv[1]), NULL)); }

static void read_pipe(int fd, void *data, int mask) {
    char bytes[64];
    ssize_t len = read(fd, bytes, sizeof(bytes));
    if (len > 0) {
        piped += len;
    } else {
        EventLoopDel(fd, READ);
        close(fd);
    }
}

static void note_shot(void *data) { shots++; }

static void *write_pipe(void *fd) {
    if (write((intptr_t)fd, "hello", 5) == 5) EventLoopAddOneShot(note_shot, NULL);
    close((intptr_t)fd);
    return NULL;
}

COMMAND(open_pipe) {
    int ends[2];
    pthread_t thread;
    if (pipe(ends) || EventLoopAdd(ends[0], READ, read_pipe, NULL)) return ReplyWithErrorFormat(ctx, "ERR errno %d", errno);
    pthread_create(&thread, NULL, write_pipe, (void *)(intptr_t)ends[1]);
    pthread_detach(thread);
    return ok(ctx, argv, argc);
}

static int on_string(Ctx ctx, int class, const char *event, Str key) {
    return strcmp(text(key), "watched") ? 0 : AddPostNotificationJob(ctx, count_in, "writes", NULL);
}

static void on_loop(Ctx ctx, Event event, uint64_t is_after, void *data) { ++*(is_after ? &wakes : &sleeps); }
static void on_loading(Ctx ctx, Event event, uint64_t stage, void *data) { loads += stage == 3; }
static Int get_level(const char *name, void *data) { return level; }
static int set_level(const char *name, Int value, void *data, Str *error) { level = value; return 0; }

static void info(void *writer, int is_crash) {
    InfoAddSection(writer, "");
#define SHOW(name) InfoAddFieldLongLong(writer, #name, name);
    SHOW(mark) SHOW(level) SHOW(sleeps) SHOW(wakes) SHOW(loads) SHOW(freed_waits) SHOW(piped) SHOW(shots)
}

int RedisModule_OnLoad(Ctx ctx, Str *argv, int argc) {
    int (*find)(const char *, void *) = *(void **)ctx;
#define FIND(result, name, ...) find("RedisModule_" #name, &name);
    API(FIND)
    if (IsModuleNameBusy("probe")) return 1;
    SetModuleAttribs(ctx, "probe", 7, 1);
    SetModuleOptions(ctx, 1); /* It handles I/O errors. */
    const char *mode = argc ? text(argv[0]) : "";
    if (!strcmp(mode, "lacking")) CreateDict(ctx);
    if (strcmp(mode, "plain")) {
        struct { uint64_t version; void *first[8]; int moments; void *later[4]; } methods = {
            3, {load_blob, save_blob, NULL, measure_blob, digest_blob, free_blob, load_mark, save_mark},
            1, {effort_of_blob, NULL, copy_blob},
        };
        blob_type = CreateDataType(ctx, "probeblob", 3, &methods);
    }
    struct { const char *name; Command *run; const char *flags; int key; } commands[] = {
        {"probe.put", put, "write deny-oom", 1}, {"probe.get", get, "readonly fast", 1},
        {"probe.mark", set_mark, ""}, {"probe.shapes", shapes, ""}, {"probe.call", call, "write"},
        {"probe.swap", swap, "write getkeys-api"}, {"probe.lacking", lacking, "write", 1},
        {"probe.count", count, "write", 1}, {"probe.take", take, "write", 1}, {"probe.timer", timer, ""},
        {"probe.stop", stop, ""}, {"probe.pipe", open_pipe, ""}, {"probe.risk", ok, "deny-script"},
        {"probe.group", NULL, ""},
    };
    for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
        int key = commands[i].key;
        if (CreateCommand(ctx, commands[i].name, commands[i].run, commands[i].flags, key, key, key)) return 1;
    }
    AddACLCategory(ctx, "probing"); /* It is there already after an unload. */
    return CreateSubcommand(GetCommand(ctx, "probe.group"), "one", ok, "", 0, 0, 0)
        || SetCommandACLCategories(GetCommand(ctx, "probe.risk"), "dangerous probing")
        || SubscribeToKeyspaceEvents(ctx, STRING_EVENTS, on_string)
        || SubscribeToServerEvent(ctx, (Event){15, 1}, on_loop)
        || SubscribeToServerEvent(ctx, (Event){3, 1}, on_loading)
        || RegisterInfoFunc(ctx, info)
        || RegisterNumericConfig(ctx, "level", 3, 0, 0, 9, get_level, set_level, NULL, NULL)
        || LoadConfigs(ctx);
}
