"""Acceptance test: redis-om's HashModel. Usage: python redis_om_models.py PORT"""
import faulthandler
import sys

import redis
from redis_om import Field, HashModel, NotFoundError

faulthandler.dump_traceback_later(50, exit=True)
connection = redis.Redis(port=int(sys.argv[1]), decode_responses=True)


class Session(HashModel, index=True):
    user: str
    visits: int
    token: str = Field(expire=1000)

    class Meta:
        database = connection


session = Session(user="ann", visits=1, token="secret").save()
assert Session.get(session.pk) == session
assert 900 < session.field_ttl("token") <= 1000
assert session.field_ttl("user") == -1

# Saving again reads each field's time with HTTL, and restores it.
session.expire_field("visits", 500)
session.update(visits=2)
assert Session.get(session.pk).visits == 2
assert 400 < session.field_ttl("visits") <= 500
session.persist_field("visits")
assert session.field_ttl("visits") == -1

assert list(Session.all_pks()) == [session.pk]
Session.delete(session.pk)
try:
    Session.get(session.pk)
except NotFoundError:
    print("ok redis_om")
